package sandbox

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
)

// maxLine bounds what waits for the end of a line, and what is kept of the last ones.
const maxLine = 4 << 10

// shellCommand returns the arguments that run a line for the shell.
func shellCommand(line string) []string { return []string{"sh", "-c", line} }

// execWithProgress runs argv, and shows title and the command's output as the session's progress. It returns the exit
// code and the end of the output.
func (s *Session) execWithProgress(ctx context.Context, title string, argv []string) (code int, tail string, err error) {
	fmt.Fprintln(s.cfg.Progress, "$ "+termtext.Line(title))
	lines := &indentedLines{out: s.cfg.Progress}
	code, err = s.Exec(ctx, wire.Command{Argv: argv, Stdout: lines, Stderr: lines})
	lines.flush()
	return code, lines.tail, err
}

// indentedLines shows a command's output line by line, escaped and indented, so that none of it can pass for ours.
type indentedLines struct {
	out     io.Writer
	mu      sync.Mutex
	partial []byte
	// tail is the end of the output.
	tail string
}

func (l *indentedLines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range data {
		endsLine := b == '\n' || b == '\r'
		if !endsLine {
			l.partial = append(l.partial, b)
		}
		if endsLine || len(l.partial) >= maxLine {
			l.endLine()
		}
	}
	return len(data), nil
}

func (l *indentedLines) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLine()
}

func (l *indentedLines) endLine() {
	line := ansi.Strip(string(l.partial))
	l.partial = l.partial[:0]
	if strings.TrimSpace(line) == "" {
		return
	}
	l.tail = lastBytes(l.tail, maxLine) + line + "\n"
	fmt.Fprintln(l.out, "  "+termtext.Escape(line))
}

// lastBytes returns the end of text, of at most n bytes.
func lastBytes(text string, n int) string { return text[max(len(text)-n, 0):] }
