//go:build linux

package files

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// maxChangedLines bounds the memory that comparing lines takes.
const maxChangedLines = 50_000

// contextLines is how many unchanged lines package diff shows around a change.
const contextLines = 3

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
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", from, to)
	// The library's own header is three lines. There is none for a new, empty file.
	parts := strings.SplitN(string(diff.Diff("a", []byte(before), "b", []byte(after))), "\n", 4)
	if len(parts) < 4 {
		return out.String(), nil
	}
	for line := range strings.Lines(parts[3]) {
		if !strings.HasPrefix(line, "@@") {
			out.WriteString(line)
			continue
		}
		var oldStart, oldCount, newStart, newCount int
		if _, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldStart, &oldCount, &newStart, &newCount); err != nil {
			return "", fmt.Errorf("making the diff of %s: %w", name, err)
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", lineRange(oldStart+skipped, oldCount), lineRange(newStart+skipped, newCount))
	}
	return out.String(), nil
}

// lineRange writes one side of a hunk's header as git does.
func lineRange(start, count int) string {
	if count == 1 {
		return strconv.Itoa(start)
	}
	return fmt.Sprintf("%d,%d", start, count)
}

// trimCommon drops the lines that a and b both start or end with, except for a diff's context. It also returns how
// many it dropped from the start.
func trimCommon(a, b string) (_, _ string, skipped int) {
	// Count the bytes that they share at each end.
	start, tail := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for tail < min(len(a), len(b))-start && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	// Go back to the start of the first changed line, and then over the context before it.
	start = strings.LastIndexByte(a[:start], '\n') + 1
	for range contextLines {
		start = strings.LastIndexByte(a[:max(start-1, 0)], '\n') + 1
	}
	// Go on to the end of the last changed line, and then over the context after it.
	rest := a[len(a)-tail:]
	for range contextLines + 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return a[start : len(a)-len(rest)], b[start : len(b)-len(rest)], strings.Count(a[:start], "\n")
}

func changeTooLarge(name string) error {
	return fmt.Errorf("this change to %s is too large to show for approval: one edit can remove and add %s and %d lines; "+
		"make it in parts, or with run_shell_command", name, sizeText(maxChange), maxChangedLines)
}
