//go:build linux

package files

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// maxChangedLines bounds the memory that comparing lines takes.
const maxChangedLines = 50_000

// diff returns the whole of an edit as a unified diff. Only the lines around the change are compared, so that the
// cost follows the size of the change and not of the file.
func (t *Tools) diff(e *edit) (string, error) {
	name := t.show(e.path)
	before, after, skipped := trimCommon(e.oldText, e.newText)
	if len(before)+len(after) > maxChange || strings.Count(before, "\n")+strings.Count(after, "\n") > maxChangedLines {
		return "", changeTooLarge(name)
	}
	from, to := name, name
	if t.inWorkspace(e.path) {
		from, to = "a/"+name, "b/"+name
	}
	if e.existing == nil {
		from = "/dev/null"
	}
	unified, err := udiff.ToUnifiedDiff(from, to, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return "", fmt.Errorf("making the diff of %s: %w", name, err)
	}
	if len(unified.Hunks) == 0 { // a new, empty file
		return "--- " + from + "\n+++ " + to + "\n", nil
	}
	// ToLine is worked out afresh: udiff's is wrong after a hunk that joins two changes.
	growth := 0
	for _, hunk := range unified.Hunks {
		hunk.FromLine += skipped
		hunk.ToLine = hunk.FromLine + growth
		for _, line := range hunk.Lines {
			switch line.Kind {
			case udiff.Insert:
				growth++
			case udiff.Delete:
				growth--
			}
		}
	}
	return unified.String(), nil
}

// trimCommon drops the lines that a and b both start or end with, except for a diff's context. It also returns how
// many it dropped from the start.
func trimCommon(a, b string) (_, _ string, skipped int) {
	start, tail := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for tail < min(len(a), len(b))-start && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	start = strings.LastIndexByte(a[:start], '\n') + 1
	for range udiff.DefaultContextLines {
		start = strings.LastIndexByte(a[:max(start-1, 0)], '\n') + 1
	}
	rest := a[len(a)-tail:]
	for range udiff.DefaultContextLines + 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return a[start : len(a)-len(rest)], b[start : len(b)-len(rest)], strings.Count(a[:start], "\n")
}

func changeTooLarge(name string) error {
	return fmt.Errorf("this change to %s is too large to show for approval: one edit can remove and add %s and %d lines; "+
		"make it in parts, or with run_shell_command", name, sizeText(maxChange), maxChangedLines)
}
