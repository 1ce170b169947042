// Package redact removes known secret values from text on the host. It finds a value as it is and as JSON spells it,
// not one that a program has encoded in some other way.
package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// mark stands where a secret was.
const mark = "[redacted]"

// minLength keeps a local server's dummy key, such as "none", from blanking ordinary words.
const minLength = 8

// Secrets is a set of values. The zero value removes nothing.
type Secrets struct {
	values []string
}

// New returns the set of those values that are long enough to be secrets.
func New(values ...string) Secrets { return Secrets{}.With(values...) }

// With returns s and more values.
func (s Secrets) With(values ...string) Secrets {
	all := slices.Clone(s.values)
	for _, value := range values {
		if len(value) < minLength {
			continue
		}
		all = append(all, value)
		quoted, _ := json.Marshal(value) // A string always encodes.
		all = append(all, string(quoted[1:len(quoted)-1]))
	}
	// The longest goes first, in case it holds another.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return Secrets{values: slices.Compact(all)}
}

// String returns text without the secrets.
func (s Secrets) String(text string) string {
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, mark)
	}
	return text
}

// Bytes returns data, which may be JSON, without the secrets.
func (s Secrets) Bytes(data []byte) []byte {
	for _, value := range s.values {
		if bytes.Contains(data, []byte(value)) {
			data = bytes.ReplaceAll(data, []byte(value), []byte(mark))
		}
	}
	return data
}

// Piece redacts one piece of a stream. held is its end, if that could be the start of a secret: put it before the
// next piece.
func (s Secrets) Piece(text string) (safe, held string) {
	text = s.String(text)
	// Find the longest end of the text that some secret starts with.
	cut := len(text)
	for _, value := range s.values {
		for i := max(len(text)-len(value)+1, 0); i < cut; i++ {
			if strings.HasPrefix(value, text[i:]) {
				cut = i
			}
		}
	}
	return text[:cut], text[cut:]
}
