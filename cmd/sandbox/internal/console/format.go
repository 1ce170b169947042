package console

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/sandbox/sandbox/internal/termtext"
)

// NewTable returns a writer that lines up cells which are separated by tabs. It prints them at Flush.
func NewTable(w io.Writer) *tabwriter.Writer {
	const gap = 2
	return tabwriter.NewWriter(w, 0, 0, gap, ' ', 0)
}

// YesOrNo is a truth value as a table shows it.
func YesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// Failure prints why a command failed, and the fix if there is one.
func Failure(w io.Writer, message, hint string) {
	fmt.Fprintln(w, termtext.StyleFor(w).Red("sandbox:"), termtext.Escape(message))
	if hint != "" {
		fmt.Fprintln(w, termtext.Escape(hint))
	}
}

// LineCounts writes how many lines were added and removed, as in "+3 -1".
func LineCounts(style termtext.Style, added, removed int) string {
	return style.Green(fmt.Sprintf("+%d", added)) + " " + style.Red(fmt.Sprintf("-%d", removed))
}

// DiffSize is LineCounts for the unified diff of one file.
func DiffSize(style termtext.Style, diff string) string {
	// The header's lines start with + and - too, so counting starts at the first hunk.
	_, hunks, _ := strings.Cut("\n"+diff, "\n@@")
	return LineCounts(style, strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"))
}

// FirstFew returns at most limit items for a list to show, and counts those that it leaves out.
func FirstFew[T any](items []T, limit int) (shown []T, more int) {
	shown = items[:min(len(items), limit)]
	return shown, len(items) - len(shown)
}
