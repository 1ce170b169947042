package runner

import (
	"context"
	"strings"

	"github.com/sandbox/sandbox/tools"
)

// Tell queues a note that the model gets with the next prompt or result.
func (s *Session) Tell(note string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, note)
}

// takeNotes returns what the model has yet to be told.
func (s *Session) takeNotes() string {
	s.mu.Lock()
	notes := s.pending
	s.pending = nil
	s.mu.Unlock()
	notes = append(notes, s.Notes()...)
	for i, note := range notes {
		notes[i] = fromSandbox(note)
	}
	return s.Record().Secrets().String(strings.Join(notes, "\n"))
}

func fromSandbox(note string) string { return "[sandbox] " + note }

// annotate puts notes in a result's own text, since a model refuses text beside results.
func annotate(result *tools.Result, notes string) {
	switch {
	case notes == "":
	case result.Error != "":
		result.Error += "\n\n" + notes
	default:
		result.Output += "\n\n" + notes
	}
}

// granted tells the model of a host that the user has allowed.
func (s *Session) granted(entry string) {
	s.servers.Load().Retry()
	s.Tell("The user has allowed connections to " + entry + ".")
}

// FlowIn brings the user's latest edits into the session's private copy, if it has one, and tells the model.
func (s *Session) FlowIn(ctx context.Context) {
	flow, err := s.Workspace().FlowIn(ctx)
	if err != nil && ctx.Err() == nil {
		s.Events().Warn("your latest edits could not be brought into the sandbox: " + err.Error())
	}
	if warning := flow.Warning(); warning != "" {
		s.Events().Warn(warning)
	}
	if note := flow.Note(); note != "" {
		s.Tell(note)
	}
}
