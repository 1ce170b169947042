package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/notation"
)

const (
	maxFileSize = 64 << 10
	maxEntries  = 256
)

// value is a place in a profile's or an agent's file. Its methods refuse any other shape than the one asked for, and their errors
// name the file, the line and the key.
type value struct {
	file, key string
	node      *yaml.Node
}

// fields says what to do with each key that a mapping may have.
type fields map[string]func(value) error

// fileKind has the words for what a file holds.
type fileKind struct{ noun, one, firstLine string }

var (
	profileFile = fileKind{"profile", "a profile", "extends: " + defaultParent}
	agentFile   = fileKind{"agent", "an agent's file", "command: [PROGRAM]"}
)

// parseAs returns the top of a file's one YAML document.
func parseAs(kind fileKind, file string, data []byte) (value, error) {
	text, _ := textfile.Decode(data)
	if len(text) > maxFileSize {
		return value{}, fmt.Errorf("%s: %s is at most 64 KiB", file, kind.one)
	}
	// A Windows code page has its quotes and dashes where YAML forbids control characters.
	text = bytes.Map(func(r rune) rune {
		if r >= 0x80 && r < 0xa0 {
			return '?'
		}
		return r
	}, text)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return value{}, fmt.Errorf("%s: the %s is empty; begin with `%s`", file, kind.noun, kind.firstLine)
	}
	if err != nil {
		return value{}, syntaxError(file, text, err)
	}
	// Only empty documents may follow, as a last line of --- makes one.
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return value{file: file, node: document.Content[0]}, nil
		case err != nil:
			return value{}, syntaxError(file, text, err)
		case next.Content[0].Tag != "!!null":
			return value{}, fmt.Errorf("%s:%d: a second document; a file holds one %s", file, next.Line, kind.noun)
		}
	}
}

// syntaxError rewrites the parser's error as FILE:LINE: MESSAGE, and adds the likely cause.
func syntaxError(file string, text []byte, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, cause, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		message = cause
	}
	switch {
	case bytes.Contains(text, []byte("\n\t")):
		message += " (indent with spaces, not tabs)"
	case bytes.Contains(text, []byte("\u00a0")):
		message += " (the file has no-break spaces; make them plain ones)"
	case bytes.ContainsAny(text, "@*"):
		message += " (put quotes around a value that starts with @ or *)"
	}
	return fmt.Errorf("%s:%d: %s", file, line, message)
}

// located marks an error that names its place already.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

// wrap puts the file, the line and the key before an error, unless it has them already.
func (v value) wrap(err error) error {
	if err == nil || errors.As(err, new(located)) {
		return err
	}
	if v.key == "" {
		return located{fmt.Errorf("%s:%d: %w", v.file, v.node.Line, err)}
	}
	return located{fmt.Errorf("%s:%d: %s: %w", v.file, v.node.Line, v.key, err)}
}

func (v value) errorf(format string, args ...any) error { return v.wrap(fmt.Errorf(format, args...)) }

func (v value) child(key string, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{file: v.file, key: strings.Trim(v.key+"."+key, "."), node: node}
}

func (v value) null() bool { return v.node.Kind == yaml.ScalarNode && v.node.Tag == "!!null" }

func (v value) unlessNull(set func(value) error) error {
	if v.null() {
		return nil
	}
	return set(v)
}

// pairs visits a mapping in the order of the file.
func (v value) pairs(visit func(key, item value) error) error {
	if v.null() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		return v.errorf("expected lines of the form `key: value`")
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child("", pair[0])
		name := key.node.Value
		if line, repeated := seen[name]; repeated {
			return key.errorf("%q was set on line %d already", name, line)
		}
		seen[name] = key.node.Line
		item := v.child(name, pair[1])
		if err := visit(key, item); err != nil {
			return item.wrap(err)
		}
	}
	return nil
}

func (v value) mapping(known fields) error {
	return v.pairs(func(key, item value) error {
		if set, ok := known[key.node.Value]; ok {
			return set(item)
		}
		names := slices.Sorted(maps.Keys(known))
		near, _ := notation.Nearest(key.node.Value, names)
		return key.errorf("unknown key %q; the nearest is %q (of %s)", key.node.Value, near, strings.Join(names, ", "))
	})
}

func (v value) items(visit func(value) error) error {
	switch {
	case v.null():
		return nil
	case v.node.Kind != yaml.SequenceNode:
		return v.errorf("expected a list, such as [a, b]")
	case len(v.node.Content) > maxEntries:
		return v.errorf("a list has at most %d entries", maxEntries)
	}
	for _, node := range v.node.Content {
		item := v.child("", node)
		if err := visit(item); err != nil {
			return item.wrap(err)
		}
	}
	return nil
}

// text takes a scalar as it was written, so that 1.10 and no stay what they are.
func (v value) text() (string, error) {
	switch {
	case v.node.Kind != yaml.ScalarNode:
		return "", v.errorf("expected a single value")
	case v.null():
		return "", v.errorf("the value is missing")
	case !strings.HasPrefix(v.node.Tag, "!!"):
		return "", v.errorf("put quotes around a value that starts with !")
	case strings.ContainsRune(v.node.Value, 0):
		return "", v.errorf("the value holds a NUL character")
	case v.node.Style == 0:
		// A no-break space that was pasted at either end would make a pattern that hides nothing.
		return strings.TrimSpace(v.node.Value), nil
	}
	return v.node.Value, nil
}

// scalar returns a setter that stores what convert makes of a single value.
func scalar[T any](into *T, convert func(string) (T, error)) func(value) error {
	return func(v value) error {
		text, err := v.text()
		if err == nil {
			*into, err = convert(text)
		}
		return err
	}
}

// list returns a setter that adds to a list what it does not hold yet.
func list[T comparable](into *[]T, convert func(string) (T, error)) func(value) error {
	return func(v value) error {
		return v.items(func(item value) error {
			var entry T
			err := scalar(&entry, convert)(item)
			if err == nil && !slices.Contains(*into, entry) {
				*into = append(*into, entry)
			}
			return err
		})
	}
}

// sequence is list for entries whose order and repetition matter.
func sequence(into *[]string, convert func(string) (string, error)) func(value) error {
	return func(v value) error {
		return v.items(func(item value) error {
			var entry string
			err := scalar(&entry, convert)(item)
			*into = append(*into, entry)
			return err
		})
	}
}
