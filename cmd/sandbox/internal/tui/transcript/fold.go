package transcript

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/termtext"
)

// maxLine is how many bytes of one line of output are shown.
const maxLine = 500

// fold keeps the first and the last lines of any amount of output.
type fold struct {
	maxHead, maxTail int

	head, tail []string
	// skipped counts the lines between them.
	skipped int
	// open is the last line, while it has no end.
	open string
}

func (f *fold) write(text string) {
	for left := strings.Count(text, "\n"); left > 0; left-- {
		line, rest, _ := strings.Cut(text, "\n")
		text = rest
		if len(f.head) == f.maxHead && left > f.maxTail {
			// This line could only pass through the tail, so it is counted and not copied.
			f.open = ""
			f.skipped++
			continue
		}
		f.extend(line)
		f.endLine()
	}
	f.extend(text)
}

// extend adds text to the open line. It keeps one byte more than is shown, so that shorten marks the cut.
func (f *fold) extend(text string) {
	f.open += strings.Clone(text[:min(len(text), maxLine+1-len(f.open))])
}

func (f *fold) endLine() {
	line := shorten(strings.TrimSuffix(f.open, "\r"))
	f.open = ""
	if len(f.head) < f.maxHead {
		f.head = append(f.head, line)
		return
	}
	f.tail = append(f.tail, line)
	if len(f.tail) > f.maxTail {
		f.tail = f.tail[1:]
		f.skipped++
	}
}

// last returns the latest n lines.
func (f *fold) last(n int) []string {
	lines := slices.Concat(f.head, f.tail)
	if f.open != "" {
		lines = append(lines, f.open)
	}
	return layout.Last(lines, n)
}

// all ends the open line, and returns what was kept.
func (f *fold) all() (head []string, skipped int, tail []string) {
	if f.open != "" {
		f.endLine()
	}
	return f.head, f.skipped, f.tail
}

func shorten(line string) string { return termtext.Cut(line, maxLine, "…") }
