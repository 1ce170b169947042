package command

import (
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/termtext"
)

// say prints sentences.
func (c Console) say(format string, args ...any) {
	text := strings.TrimRight(fmt.Sprintf(format, args...), "\n")
	c.Out.Print(layout.Indent("  ", layout.Prose(text, c.Out.Width()-2))...)
}

// quote prints hostile text behind a margin.
func (c Console) quote(text string) {
	rows := layout.Prose(strings.Trim(text, "\n"), c.Out.Width()-4)
	c.Out.Print(layout.Indent(c.Out.Style().Dim("  │ "), rows)...)
}

// pair is a row of a table, not escaped yet.
type pair struct{ name, text string }

// table prints each text beside its name, or beneath it if the terminal is too narrow.
func (c Console) table(pairs []pair) {
	const minTextWidth = 30
	column := 0
	for i, p := range pairs {
		pairs[i].name = termtext.Line(p.name)
		column = max(column, len([]rune(pairs[i].name))+2)
	}
	style, width := c.Out.Style(), c.Out.Width()
	var rows []string
	for _, p := range pairs {
		if width-column < minTextWidth {
			rows = append(rows, layout.Paint(style.Cyan, layout.Rows(p.name, width-2))...)
			rows = append(rows, layout.Indent("  ", layout.Prose(p.text, width-4))...)
			continue
		}
		name := style.Cyan(fmt.Sprintf("%-*s", column, p.name))
		rows = append(rows, layout.Hang(name, strings.Repeat(" ", column), layout.Prose(p.text, width-2-column))...)
	}
	c.Out.Print(layout.Indent("  ", rows)...)
}
