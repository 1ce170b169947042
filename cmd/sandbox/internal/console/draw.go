package console

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
)

// screen is a terminal's size in cells.
type screen struct{ width, height int }

// draw returns a question as the terminal shows it.
func draw(q ask.Question, style termtext.Style, size screen) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n%s %s\n", style.Yellow("?"), style.Bold(termtext.Line(q.Title)))
	text := strings.TrimSuffix(q.Body, "\n")
	if text == "" {
		return b.String()
	}
	body := termtext.Escape(text)
	if q.Kind == ask.Edit {
		body = style.Diff(text)
	}
	lines := strings.Split(strings.ReplaceAll(body, "\t", "    "), "\n")
	var rows []string
	for _, line := range lines {
		rows = append(rows, behindMargin(line, style, size.width)...)
	}
	fmt.Fprintln(&b, strings.Join(rows, "\n"))

	// A hostile command can be padded so that its start scrolls off the screen. Say so whenever that happens.
	const frameRows = 4 // the title, the choices and the space around them
	extraTitleRows := ansi.StringWidth(q.Title) / size.width
	if len(rows)+frameRows+extraTitleRows > size.height {
		fmt.Fprintf(&b, "  %s\n", style.Yellow(fmt.Sprintf("%d lines, %d bytes: scroll up to read it all.", len(lines), len(text))))
	}
	return b.String()
}

// behindMargin breaks an escaped line into rows, and puts a margin before each. If the terminal broke it, the later rows
// would have no margin, and could not be counted.
func behindMargin(line string, style termtext.Style, width int) []string {
	const marginWidth = 4
	// The text is escaped, so a sequence at its start is the diff's colour. Each margin ends that colour, so the rows
	// after the first have to begin it again.
	colour := ""
	if strings.HasPrefix(line, "\x1b[") {
		colour = line[:strings.IndexByte(line, 'm')+1]
	}
	rows := strings.Split(ansi.Hardwrap(line, max(width-marginWidth, 1), true), "\n")
	for i, row := range rows {
		if i == 0 {
			rows[i] = "  " + style.Yellow("┃") + " " + row
		} else {
			rows[i] = "  " + style.Yellow("↪") + " " + colour + row
		}
	}
	return rows
}
