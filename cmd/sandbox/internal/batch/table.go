package batch

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/moby/term"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
)

// table keeps some lines at the bottom of a terminal, and draws them again in place. It takes text that is escaped.
type table struct {
	out *os.File
	// drawn is how many of its lines are on the screen.
	drawn int
}

// draw puts lines that stay in the table's place, and the table beneath them. It cuts the table to the screen's size,
// since a line that wraps or scrolls away cannot be erased.
func (t *table) draw(staying, rows []string, footer string) {
	width, height := 80, 24
	if size, err := term.GetWinsize(t.out.Fd()); err == nil && size.Width > 0 && size.Height > 0 {
		width, height = int(size.Width), int(size.Height)
	}
	inBackground := console.InBackground(t.out)
	if inBackground {
		t.drawn = 0 // The lines at the bottom are the shell's now.
	}
	var b strings.Builder
	b.WriteString(t.eraser())
	for _, line := range staying {
		b.WriteString(line + "\n")
	}
	rows = rows[:min(len(rows), max(height-2, 0))]
	rows = append(rows, footer)
	if inBackground {
		rows = nil
	}
	for _, line := range rows {
		b.WriteString(ansi.Truncate(line, width-1, "…") + "\n")
	}
	t.drawn = len(rows)
	fmt.Fprint(t.out, b.String())
}

func (t *table) erase() {
	fmt.Fprint(t.out, t.eraser())
	t.drawn = 0
}

func (t *table) eraser() string {
	if t.drawn == 0 {
		return ""
	}
	return "\r" + ansi.CursorUp(t.drawn) + ansi.EraseScreenBelow
}
