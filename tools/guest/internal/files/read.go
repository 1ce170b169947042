//go:build linux

package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

const (
	maxFragments = 100
	// maxCounted is the largest file whose lines are counted for a note.
	maxCounted = 64_000_000
)

func (t *Tools) readFile(ctx context.Context, a tools.ReadFile, limit int) (tools.Result, error) {
	if a.EndLine > 0 && a.EndLine < a.StartLine {
		return tools.Result{}, fmt.Errorf("end_line %d comes before start_line %d", a.EndLine, a.StartLine)
	}
	if len(a.Annotate) > maxFragments {
		return tools.Result{}, fmt.Errorf("annotate takes at most %d fragments", maxFragments)
	}
	s, err := t.openSource(a.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer s.Close()
	s.encoding, err = plain.Lookup(a.Encoding)
	if err != nil {
		return tools.Result{}, err
	}
	switch {
	case s.mediaType() != "":
		media, err := s.media()
		return tools.Result{Output: attached(s), Media: []tools.Media{media}}, err
	case s.encoding.IsBinary(s.head):
		return tools.Result{Output: fmt.Sprintf("[%s is a binary file of %s, so it is not shown. "+
			"Only text, PNG, JPEG, WebP and PDF can be read; run_shell_command can inspect or convert it.]", s.name, sizeText(s.size))}, nil
	}
	if err := s.dropImages(); err != nil {
		return tools.Result{}, err
	}
	text, err := readRange(ctx, s, a, limit)
	return tools.Result{Output: text + s.encodingNote()}, err
}

func attached(s *source) string {
	return fmt.Sprintf("[%s is attached: %s, %s.]", s.name, s.mediaType(), sizeText(s.size))
}

// readRange returns the lines that were asked for, exactly as they are, and adds a note only if it leaves some out.
func readRange(ctx context.Context, s *source, a tools.ReadFile, limit int) (string, error) {
	first, lines := max(a.StartLine, 1), s.lines()
	switch err := lines.SkipTo(ctx, first); {
	case errors.Is(err, io.EOF) && lines.Count() == 0:
		return fmt.Sprintf("[%s is empty.]", s.name), nil
	case errors.Is(err, io.EOF):
		return "", fmt.Errorf("start_line is %d, but %s has only %s", first, s.name, count(lines.Count(), "line"))
	case err != nil:
		return "", fmt.Errorf("reading %s: %w", s.name, err)
	}
	var raw []byte
	var note string
	room := limit
	for n := first; a.EndLine == 0 || n <= a.EndLine; n++ {
		if len(a.Annotate) > 0 {
			room -= len(margin(n, false))
		}
		more, cut, err := lines.Append(raw, max(room-len(raw), 0))
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", s.name, err)
		}
		if cut && n > first {
			note = fmt.Sprintf("\n[These are lines %d to %d. %s is %s and one call returns at most %s; read on with start_line %d.]",
				first, n-1, s.name, extent(ctx, s, lines), sizeText(int64(limit)), n)
			break
		}
		raw = more
		if cut {
			note = fmt.Sprintf("\n\n[This is the first %s of line %d. %s is %s; use grep_search or run_shell_command for the rest "+
				"of the line, or read on with start_line %d.]", sizeText(int64(limit)), n, s.name, sizeText(s.size), n+1)
			break
		}
	}
	if len(a.Annotate) > 0 {
		return annotate(s.show(raw), first, a.Annotate) + note, nil
	}
	return s.show(raw) + note, nil
}

// extent says how long a file is. It reads lines to their end.
func extent(ctx context.Context, s *source, lines *plain.Lines) string {
	if s.size <= maxCounted && errors.Is(lines.SkipTo(ctx, math.MaxInt), io.EOF) {
		return fmt.Sprintf("%s in %s", sizeText(s.size), count(lines.Count(), "line"))
	}
	return sizeText(s.size)
}

// annotate numbers the lines of text and marks those that hold a fragment, or a part of one that spans lines.
func annotate(text string, first int, fragments []string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	held := make([]bool, len(text)) // for each byte, whether it is in a fragment
	var missing []string
	for _, f := range fragments {
		f = strings.ReplaceAll(f, "\r\n", "\n")
		if !strings.Contains(text, f) {
			missing = append(missing, fmt.Sprintf("%.60q", f))
		}
		markOccurrences(held, text, f)
	}
	var b strings.Builder
	number := first
	for line := range strings.Lines(text) {
		b.WriteString(margin(number, slices.Contains(held[:len(line)], true)))
		b.WriteString(line)
		held = held[len(line):]
		number++
	}
	if len(missing) > 0 {
		fmt.Fprintf(&b, "\n[Not found in these lines: %s.]", strings.Join(missing, ", "))
	}
	return b.String()
}

// markOccurrences sets held for each byte of text that is in an occurrence of fragment.
func markOccurrences(held []bool, text, fragment string) {
	if fragment == "" {
		return
	}
	at := 0
	for {
		i := strings.Index(text[at:], fragment)
		if i < 0 {
			return
		}
		at += i
		for range len(fragment) {
			held[at] = true
			at++
		}
	}
}

// margin is what stands before an annotated line.
func margin(line int, marked bool) string {
	if marked {
		return fmt.Sprintf("> %4d | ", line)
	}
	return fmt.Sprintf("  %4d | ", line)
}
