package console

import (
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// streamLine has the fields of every line of `-o stream-json`, in Gemini CLI's shapes.
type streamLine struct {
	Type       string           `json:"type"`
	Timestamp  string           `json:"timestamp"`
	SessionID  string           `json:"session_id,omitempty"`
	Model      string           `json:"model,omitempty"`
	Role       string           `json:"role,omitempty"`
	Content    string           `json:"content,omitempty"`
	Delta      bool             `json:"delta,omitempty"`
	ToolName   string           `json:"tool_name,omitempty"`
	ToolID     string           `json:"tool_id,omitempty"`
	Parameters json.RawMessage  `json:"parameters,omitempty"`
	Status     string           `json:"status,omitempty"`
	Output     *string          `json:"output,omitempty"`
	Severity   string           `json:"severity,omitempty"`
	Message    string           `json:"message,omitempty"`
	Error      *jsonError       `json:"error,omitempty"`
	Stats      *jsonStats       `json:"stats,omitempty"`
	Changes    []session.Change `json:"changes,omitempty"`
	Refused    []jsonRefusal    `json:"refused_hosts,omitempty"`
	Check      *session.Check   `json:"check,omitempty"`
}

// Stream writes a task as a line of JSON for each event.
type Stream struct {
	out io.Writer

	mu sync.Mutex
	// early has the lines from before Begin, since init comes first.
	early []streamLine
	begun bool
	// streamed says that the present message has gone out in fragments.
	streamed bool
	err      error
}

// NewStream returns a reader of events that writes to out.
func NewStream(out io.Writer) *Stream { return &Stream{out: out} }

// Begin writes the init line.
func (s *Stream) Begin(sessionID, model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begun = true
	s.write(streamLine{Type: "init", SessionID: sessionID, Model: model})
	for _, line := range s.early {
		s.write(line)
	}
}

// Show is an event.Sink.
func (s *Stream) Show(e event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m, t := e.Message, e.Tool; {
	case m != nil && m.Role == event.RoleUser:
		s.write(streamLine{Type: "message", Role: "user", Content: m.Text})
	case m != nil && m.Role == event.RoleModel:
		if m.Delta || !s.streamed {
			s.write(streamLine{Type: "message", Role: "assistant", Content: m.Text, Delta: true})
		}
		s.streamed = m.Delta
	case m != nil && m.Role == event.RoleWarning:
		s.write(streamLine{Type: "error", Severity: "warning", Message: m.Text})
	case e.MCP != nil && e.MCP.State == event.MCPFailed:
		s.write(streamLine{Type: "error", Severity: "warning", Message: "MCP server " + e.MCP.Server + ": " + e.MCP.Text})
	case t != nil && t.Phase == event.PhaseCall:
		line := streamLine{Type: "tool_use", ToolName: t.Name, ToolID: t.ID, Parameters: t.Args}
		if len(t.Args) == 0 {
			line.Parameters = json.RawMessage("{}")
		}
		s.write(line)
	case t != nil:
		line := streamLine{Type: "tool_result", ToolID: t.ID, Status: "success", Output: &t.Output}
		if t.Error != "" {
			line.Status = "error"
			line.Error = &jsonError{Type: "tool_error", Message: t.Error}
		}
		s.write(line)
	}
}

// End writes the result line, and returns the first failure to write any.
func (s *Stream) End(o Outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begun = true
	stats := o.stats()
	line := streamLine{
		Type:    "result",
		Status:  "success",
		Stats:   &stats,
		Changes: o.changes(),
		Refused: o.refused(),
		Check:   o.Summary.Check,
		Error:   o.failure(),
	}
	if line.Error != nil {
		line.Status = "error"
		s.write(streamLine{Type: "error", Severity: "error", Message: line.Error.Message})
	}
	s.write(line)
	return s.err
}

func (s *Stream) write(line streamLine) {
	if !s.begun {
		s.early = append(s.early, line)
		return
	}
	line.Timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	if s.err == nil {
		s.err = termtext.WriteJSON(s.out, line)
	}
}
