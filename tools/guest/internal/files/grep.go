//go:build linux

package files

import (
	"context"
	"errors"
	"fmt"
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
	pattern, err := grep.Compile(a.Pattern)
	if err != nil {
		return "", fmt.Errorf(`%w; pattern is an RE2 regular expression, in which literal punctuation needs a \ before it`, err)
	}
	if err := checkGlob(a.Include); err != nil {
		return "", err
	}
	if a.Context > maxContextLines {
		return "", fmt.Errorf("context can be at most %d; read_file reads a longer range", maxContextLines)
	}
	root, info, err := t.stat(a.Path)
	if err != nil {
		return "", err
	}

	// One match past the limit shows that there are more.
	found := &shortlist[[]grep.Match]{limit: maxMatches + 1}
	var stats walk.Stats
	if info.IsDir() {
		stats = t.grepTree(ctx, pattern, root, a.Include, found)
	} else if err := t.grepFile(ctx, pattern, root, found); err != nil {
		return "", err
	}
	if found.total.Load() == 0 {
		return fmt.Sprintf("No line matches in %s.\n", t.show(root)) + walkNotes(ctx, stats, true), nil
	}
	var b strings.Builder
	shown := 0
	for _, file := range found.sorted() {
		shown += t.writeMatches(ctx, &b, file.key, file.value[:min(len(file.value), maxMatches-shown)], a.Context)
	}
	if shown < int(found.total.Load()) {
		fmt.Fprintf(&b, "\n[These are the first %d matches, and there are more; narrow the pattern, path or include.]\n", shown)
	}
	return b.String() + walkNotes(ctx, stats, false), nil
}

func (t *Tools) grepFile(ctx context.Context, pattern *grep.Pattern, file string, found *shortlist[[]grep.Match]) error {
	s, err := t.openSource(file)
	if err != nil {
		return err
	}
	defer s.Close()
	matches, err := pattern.NewSearcher().Search(ctx, s, found.limit)
	if errors.Is(err, grep.ErrBinary) {
		return fmt.Errorf("%s is a binary file; search it with run_shell_command", s.name)
	} else if err != nil && ctx.Err() == nil {
		return t.explain(file, err)
	}
	found.add(file, len(matches), matches)
	return nil
}

func (t *Tools) grepTree(ctx context.Context, pattern *grep.Pattern, root, include string, found *shortlist[[]grep.Match]) walk.Stats {
	var unreadable atomic.Int64
	stats := walk.Run(ctx, walk.Config{
		Root: root,
		Top:  t.workspace,
		Skip: func(e walk.Entry) bool {
			return e.IsLink() || t.hidden[e.Path] || found.beyond(e.Path) ||
				include != "" && !e.IsDir() && !t.matchFilter(include, root, e.Path)
		},
		Visitor: func() func(walk.Entry) {
			searcher := pattern.NewSearcher()
			return func(e walk.Entry) {
				f, err := e.Open()
				if err != nil {
					unreadable.Add(1)
					return
				}
				defer f.Close()
				matches, err := searcher.Search(ctx, f, found.limit)
				if err != nil && !errors.Is(err, grep.ErrBinary) && ctx.Err() == nil {
					unreadable.Add(1)
				}
				if len(matches) > 0 {
					found.add(e.Path, len(matches), matches)
				}
			}
		},
	})
	stats.Unreadable += int(unreadable.Load())
	return stats
}

// writeMatches writes one file's matches as grep does, while there is room, and returns how many it wrote. The lines
// around them are read only now, for the few files that made the list.
func (t *Tools) writeMatches(ctx context.Context, b *strings.Builder, file string, matches []grep.Match, around int) int {
	name := t.show(file)
	var lines *plain.Lines
	if around > 0 {
		if s, err := t.openSource(file); err == nil {
			defer s.Close()
			lines = s.lines()
		}
	}
	written := 0 // the last line that was written
	writeUpTo := func(from, last int) {
		for n := from; n <= last && lines != nil && b.Len() < maxText && lines.SkipTo(ctx, n) == nil; n++ {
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
		if around > 0 && b.Len() > 0 && (i == 0 || from > written+1) {
			b.WriteString("--\n")
		}
		writeUpTo(from, m.Line-1)
		fmt.Fprintf(b, "%s:%d:%s\n", name, m.Line, m.Text)
		written = m.Line
		last := m.Line + around
		if i+1 < len(matches) {
			last = min(last, matches[i+1].Line-1)
		}
		writeUpTo(m.Line+1, last)
	}
	return len(matches)
}
