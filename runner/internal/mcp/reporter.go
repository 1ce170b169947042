package mcp

import (
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	maxWarnings = 20
	maxError    = 1000
	// maxLogged is what one server may print to the journal. Each record counts as recordCost bytes more than its text.
	maxLogged  = 1 << 20
	recordCost = 100
)

// reporter puts what happens to one server on the timeline, without secrets and within bounds.
type reporter struct {
	server  string
	sink    event.Sink
	secrets redact.Secrets

	mu     sync.Mutex
	warned map[string]bool
	logged int
}

func (r *reporter) emit(state event.MCPState, text string) {
	r.sink.Emit(event.MCP{Server: r.server, State: state, Text: r.secrets.String(text)})
}

// warn emits a warning, unless the same one was emitted before.
func (r *reporter) warn(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warned[text] || len(r.warned) > maxWarnings {
		return
	}
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	r.warned[text] = true
	if len(r.warned) > maxWarnings {
		text = "further warnings about it are not shown"
	}
	r.emit(event.MCPWarning, text)
}

// log records what the server has printed, up to maxLogged.
func (r *reporter) log(text string) {
	r.mu.Lock()
	before := r.logged
	r.logged += len(text) + recordCost
	r.mu.Unlock()
	if before < maxLogged {
		r.emit(event.MCPStderr, text)
	} else {
		r.warn(fmt.Sprintf("it has printed more than %d MiB, and the journal keeps no more of that", maxLogged>>20))
	}
}

// quotable returns err's text, short and without secrets. A URL keeps only its origin, as the rest may be a key.
func (r *reporter) quotable(err error) string {
	// The text is shortened last, since half a URL would not be recognised as one.
	parts := strings.Split(r.secrets.String(err.Error()), `"`)
	for i, part := range parts {
		if u, err := url.Parse(part); err == nil && u.Host != "" {
			parts[i] = u.Scheme + "://" + u.Host
		}
	}
	return termtext.Clip(validText(strings.Join(parts, `"`)), maxError)
}

func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
