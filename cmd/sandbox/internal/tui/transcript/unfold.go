package transcript

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/session/event"
)

// Bounds on what is kept for Unfold: the calls, and the bytes and lines of each.
const (
	maxFinished   = 20
	maxWhole      = 1 << 20
	maxWholeLines = 10_000
)

// keep adds to the output that is kept for Unfold. It takes one byte beyond maxWhole, which shows that there was more.
func (c *call) keep(text string) {
	c.whole.WriteString(text[:min(len(text), maxWhole+1-c.whole.Len())])
}

func (t *Transcript) keepFinished(c *call, result event.Tool) {
	if c.whole.Len() == 0 {
		c.keep(cmp.Or(result.Diff, result.Error, result.Output))
	}
	t.finished = layout.Last(append(t.finished, c), maxFinished)
	t.unfolded = 0
}

// Unfold prints the whole output of the last call, and each further time that of the one before. It reports false
// when none is left.
func (t *Transcript) Unfold() (found bool) {
	t.change(func() {
		found = t.unfolded < len(t.finished)
		if !found {
			t.unfolded = 0
			return
		}
		t.unfolded++
		c := t.finished[len(t.finished)-t.unfolded]
		var rows []string
		cut := c.whole.Len() > maxWhole
		lines := 0
		for line := range strings.Lines(c.whole.String()) {
			lines++
			if lines > maxWholeLines {
				cut = true
				break
			}
			rows = append(rows, layout.Rows(strings.TrimRight(line, "\r\n"), t.width-4)...)
		}
		if cut {
			rows = append(rows, t.style.Dim("… `sandbox logs` has the rest"))
		}
		t.paragraph(layout.Hang("", "  ", layout.Wrap(t.header(c, t.style.Dim("●")), t.width-2)))
		t.add(layout.Indent(t.style.Dim("  │ "), rows))
	})
	return found
}

// DiffShown says that a diff is in the scrollback, so that the result of its edit need not repeat it.
func (t *Transcript) DiffShown(diff string) { t.change(func() { t.shownDiff = diff }) }
