package session

import (
	"context"
	"errors"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
)

// setOutcome notes how a session ended.
func (m *Meta) setOutcome(outcome error) {
	m.Question = ""
	if outcome == nil {
		m.Status = Done
		m.Error = ""
		m.Hint = ""
		m.ExitCode = 0
		return
	}
	kind, hint := fault.Describe(outcome)
	m.Status = Failed
	m.Error = outcome.Error()
	m.Hint = hint
	m.ExitCode = kind.ExitCode()
	if kind == fault.Interrupted {
		m.Status = Interrupted
		m.Error = ""
	}
	var exit fault.Exit
	if errors.As(outcome, &exit) {
		m.ExitCode = int(exit)
	}
}

// Code is the exit code of the command that last held the session. One that was killed counts as interrupted.
func (m Meta) Code() int {
	switch {
	case m.Status == Interrupted:
		return fault.Interrupted.ExitCode()
	case m.Status == Failed && m.ExitCode == 0: // An earlier release stored none.
		return fault.Failed.ExitCode()
	}
	return m.ExitCode
}

// Wait returns a session's facts once no process has it open.
func (st Store) Wait(ctx context.Context, id string) (Meta, error) {
	for st.InUse(id) {
		select {
		case <-ctx.Done():
			return Meta{}, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return st.Read(id)
}
