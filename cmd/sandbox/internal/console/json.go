package console

import (
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/sandbox"
)

// Outcome is how a task ended. Summary is empty if it never started.
type Outcome struct {
	Summary  sandbox.Summary
	Response string
	Err      error
}

// The shapes of `-o json`. Scripts depend on them: fields may be added, never changed.
type (
	// JSONOutcome is the whole object.
	JSONOutcome struct {
		SessionID string           `json:"session_id"`
		Model     string           `json:"model,omitempty"`
		Response  string           `json:"response"`
		Stats     jsonStats        `json:"stats"`
		Changes   []session.Change `json:"changes"`
		Refused   []jsonRefusal    `json:"refused_hosts"`
		Check     *session.Check   `json:"check,omitempty"`
		Error     *jsonError       `json:"error,omitempty"`
	}
	jsonStats struct {
		session.Stats
		Total int64 `json:"total_tokens"`
	}
	jsonRefusal struct {
		Host   string `json:"host"`
		Reason string `json:"reason"`
		Flag   string `json:"flag,omitempty"`
	}
	jsonError struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Code    int    `json:"code,omitempty"`
		Hint    string `json:"hint,omitempty"`
	}
)

// JSON returns the outcome as scripts get it.
func (o Outcome) JSON() JSONOutcome {
	return JSONOutcome{
		SessionID: o.Summary.ID,
		Model:     o.Summary.Model,
		Response:  o.Response,
		Stats:     o.stats(),
		Changes:   o.changes(),
		Refused:   o.refused(),
		Check:     o.Summary.Check,
		Error:     o.failure(),
	}
}

func (o Outcome) stats() jsonStats {
	s := o.Summary.Stats
	return jsonStats{Stats: s, Total: s.Input + s.Output + s.Thoughts}
}

func (o Outcome) changes() []session.Change {
	if o.Summary.Changes == nil {
		return []session.Change{}
	}
	return append([]session.Change{}, sandbox.ListChanges(o.Summary.Changes.Files)...)
}

func (o Outcome) refused() []jsonRefusal {
	refused := []jsonRefusal{}
	for _, n := range o.Summary.Refused {
		refused = append(refused, jsonRefusal{Host: n.Host, Reason: n.Why(), Flag: n.Flag})
	}
	return refused
}

func (o Outcome) failure() *jsonError {
	if o.Err == nil {
		return nil
	}
	kind, hint := fault.Describe(o.Err)
	return &jsonError{Type: string(kind), Message: fault.Message(o.Err), Code: kind.ExitCode(), Hint: hint}
}
