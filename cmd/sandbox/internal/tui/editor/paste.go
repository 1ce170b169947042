package editor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	// MaxEntry is the size in bytes of the largest entry.
	MaxEntry = 2 << 20
	// A paste beyond these stands in the editor as a label. The text area lays all of its text out for every key.
	maxInline      = 1000
	maxInlineLines = 10
	// Once maxWritten bytes are written, so does any paste of more than a few keys.
	maxWritten = 16 << 10
	fewKeys    = 40
	// maxKept bounds the pastes of earlier entries, which keep their labels when they are recalled.
	maxKept = 4 * MaxEntry
)

var errTooLarge = errors.New("not pasted: an entry takes at most 2 MiB; save it as a file and name that with @")

type paste struct{ label, text string }

// pastes holds the text that labels stand for.
type pastes struct {
	kept  []paste
	count int
}

// shrink returns what to add to written for text: a label, if it is long or the text area would alter it or show it raw.
func (p *pastes) shrink(text, written string) (string, error) {
	if len(text)+len(p.expand(written)) > MaxEntry {
		return "", errTooLarge
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	short := len(text) <= maxInline && strings.Count(text, "\n") < maxInlineLines
	hasRoom := len(written) < maxWritten || len(text) < fewKeys
	if short && hasRoom && editable(text) {
		return text, nil
	}
	return p.keep(text), nil
}

// editable reports whether the text area would keep text as it is, and can show it safely.
func editable(text string) bool {
	return !strings.Contains(text, "\t") && termtext.Escape(text) == text
}

// keep stores a paste under a new label, and forgets the oldest beyond maxKept.
func (p *pastes) keep(text string) (label string) {
	p.count++
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	label = fmt.Sprintf("[paste %d: %s, %s]", p.count, termtext.Count(lines, "line"), units.HumanSizeWithPrecision(float64(len(text)), 3))
	p.kept = append(p.kept, paste{label, text})
	size := 0
	for i, kept := range slices.Backward(p.kept) {
		size += len(kept.text)
		if size > maxKept {
			p.kept = slices.Clone(p.kept[i+1:])
			break
		}
	}
	return label
}

// expand replaces each label with its paste.
func (p *pastes) expand(written string) string {
	var pairs []string
	for _, kept := range p.kept {
		if strings.Contains(written, kept.label) {
			pairs = append(pairs, kept.label, kept.text)
		}
	}
	return strings.NewReplacer(pairs...).Replace(written)
}

// restore returns what to write so that the editor holds entry again.
func (p *pastes) restore(entry command.Entry) string {
	if editable(entry.Typed) && p.expand(entry.Typed) == entry.Text {
		return entry.Typed
	}
	return p.keep(entry.Text)
}

// labelEnding returns the label that text ends with, if any.
func (p *pastes) labelEnding(text string) string {
	for _, kept := range p.kept {
		if strings.HasSuffix(text, kept.label) {
			return kept.label
		}
	}
	return ""
}
