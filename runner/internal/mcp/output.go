package mcp

import (
	"bytes"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	// maxQuoted and maxQuotedLines bound what a message repeats of a process's output.
	maxQuoted      = 2000
	maxQuotedLines = 20
	// maxLine is how much of a line may wait for its end.
	maxLine = 8 << 10
)

// output is the stderr of one process. It records whole lines, so that no secret slips through in two halves.
type output struct {
	reporter *reporter

	mu sync.Mutex
	// partial is a line that has not ended yet, and last the end of what was recorded.
	partial []byte
	last    string
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, data...)
	whole := bytes.LastIndexByte(o.partial, '\n') + 1
	if len(o.partial)-whole > maxLine {
		whole = len(o.partial)
	}
	o.record(string(o.partial[:whole]))
	o.partial = append(o.partial[:0], o.partial[whole:]...)
	return len(data), nil
}

// stray records a line of stdout that is no message.
func (o *output) stray(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record("(stdout) " + termtext.Clip(o.reporter.secrets.String(string(line)), maxLine))
}

func (o *output) record(text string) {
	text = strings.TrimRight(o.reporter.secrets.String(text), " \t\r\n")
	if text == "" {
		return
	}
	o.last += "\n" + text[max(len(text)-maxQuoted, 0):]
	o.last = o.last[max(len(o.last)-maxQuoted, 0):]
	o.reporter.log(validText(text))
}

// quote returns the end of the output as a further sentence of a message, or nothing.
func (o *output) quote() string {
	if o == nil {
		return ""
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record(string(o.partial))
	o.partial = nil
	if o.last == "" {
		return ""
	}
	lines := strings.Split(validText(strings.TrimSpace(o.last)), "\n")
	return ". Its stderr ends with:\n" + strings.Join(lines[max(len(lines)-maxQuotedLines, 0):], "\n")
}
