//go:build linux

package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/grep"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
	"github.com/sandbox/sandbox/tools/guest/internal/walk"
)

const (
	maxMatches      = 500
	maxContextLines = 50
)

func (t *Tools) grep(ctx context.Context, a tools.GrepSearch) (string, error) {
	q, err := newQuery(a)
	if err != nil {
		return "", err
	}
	root, info, err := t.stat(a.Path)
	if err != nil {
		return "", err
	}
	var stats walk.Stats
	if info.IsDir() {
		stats = t.grepTree(ctx, q, root)
	} else if err := t.grepFile(ctx, q, root); err != nil {
		return "", err
	}

	var b strings.Builder
	shown, total := 0, int(q.found.total.Load())
	for _, file := range q.found.sorted() {
		matches := file.value[:min(len(file.value), q.limit-shown)]
		shown += t.writeMatches(ctx, &b, q, file.key, matches)
	}
	switch {
	case info.IsDir() && a.Include != "" && q.included.Load() == 0:
		fmt.Fprintf(&b, "No file in %s matches include, %q, so nothing was searched.\n", t.show(root), a.Include)
	case total == 0:
		fmt.Fprintf(&b, "No line matches in %s.\n", t.show(root))
	case shown < total:
		fmt.Fprintf(&b, "\n[These are the first %d matches, and there are more; narrow the pattern, path or include.]\n", shown)
	}
	if others := q.notUTF8.sorted(); len(others) > 0 {
		fmt.Fprintf(&b, "[%s is not UTF-8 (%s in all), so letters beyond ASCII may be wrong or not found; %s.]\n",
			t.show(others[0].key), count(int(q.notUTF8.total.Load()), "such file"), encodingAdvice)
	}
	return b.String() + walkNotes(ctx, stats, total == 0), nil
}

func (t *Tools) grepFile(ctx context.Context, q *query, file string) error {
	s, err := t.openSource(file)
	if err != nil {
		return err
	}
	defer s.Close()
	err = q.search(ctx, q.newSearcher(), file, s)
	if errors.Is(err, grep.ErrBinary) {
		return fmt.Errorf("%s is a binary file; search it with run_shell_command", s.name)
	}
	if err != nil && ctx.Err() == nil {
		return t.explain(file, err)
	}
	return nil
}

func (t *Tools) grepTree(ctx context.Context, q *query, root string) walk.Stats {
	included := func(path string) bool {
		return q.globs == nil || slices.ContainsFunc(q.globs, func(glob string) bool { return t.matchFilter(glob, root, path) })
	}
	var unreadable atomic.Int64
	stats := walk.Run(ctx, walk.Config{
		Root: root,
		Top:  t.workspace,
		Skip: func(e walk.Entry) bool {
			if e.IsLink() || t.hidden[e.Path] || q.found.beyond(e.Path) {
				return true
			}
			return !e.IsDir() && !included(e.Path)
		},
		Visitor: func() func(walk.Entry) {
			searcher := q.newSearcher()
			return func(e walk.Entry) {
				q.included.Add(1)
				f, err := e.Open()
				if err != nil {
					unreadable.Add(1)
					return
				}
				defer f.Close()
				err = q.search(ctx, searcher, e.Path, f)
				if err != nil && !errors.Is(err, grep.ErrBinary) && ctx.Err() == nil {
					unreadable.Add(1)
				}
			}
		},
	})
	stats.Unreadable += int(unreadable.Load())
	return stats
}

// writeMatches writes one file's matches as grep does, while there is room, and returns how many it wrote. The lines
// around them are read only now, for the few files that made the list.
func (t *Tools) writeMatches(ctx context.Context, b *strings.Builder, q *query, file string, matches []grep.Match) int {
	name, around := t.show(file), q.Context
	if q.NamesOnly && len(matches) > 0 && b.Len() < maxText {
		b.WriteString(name + "\n")
		return 1
	}
	var lines *plain.Lines
	if around > 0 {
		if s, err := t.openSource(file); err == nil {
			defer s.Close()
			s.encoding = q.encoding
			lines = s.lines()
		}
	}
	written := 0 // the last line that was written
	writeContext := func(from, last int) {
		for n := from; n <= last && b.Len() < maxText; n++ {
			if lines == nil || lines.SkipTo(ctx, n) != nil {
				return
			}
			text, cut, _ := lines.Append(nil, grep.MaxLine) // a file that fails now only loses its context
			if cut {
				text = append(text, "[...]"...)
			}
			fmt.Fprintf(b, "%s-%d-%s\n", name, n, strings.TrimRight(plain.String(text), "\r\n"))
			written = n
		}
	}
	for i, m := range matches {
		if b.Len() >= maxText {
			return i
		}
		from := max(m.Line-around, written+1)
		startsGroup := i == 0 || from > written+1
		if startsGroup && around > 0 && b.Len() > 0 {
			b.WriteString("--\n")
		}
		writeContext(from, m.Line-1)
		fmt.Fprintf(b, "%s:%d:%s\n", name, m.Line, m.Text)
		written = m.Line
		last := m.Line + around
		if i+1 < len(matches) {
			last = min(last, matches[i+1].Line-1)
		}
		writeContext(m.Line+1, last)
	}
	return len(matches)
}
