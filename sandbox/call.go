package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/tools"
)

// Outcome is what came of a call. It is for this module's commands only.
type Outcome struct {
	tools.Result
	// Diff is what an edit wrote.
	Diff string
}

// Recorded puts a call on the timeline, has run carry it out under a new id, and puts the result there too. Every
// call goes through here, whoever makes it. If it returns an error, the result also explains that error, for a model.
func (s *Session) Recorded(ctx context.Context, call event.Tool, run func(id string) (Outcome, error)) (tools.Result, error) {
	call.ID = "call-" + strings.ToLower(rand.Text()[:10])
	call.Phase = event.PhaseCall
	s.sink.Emit(call)
	if err := s.JournalError(); err != nil {
		return tools.Result{Error: "Not run: the session's journal cannot be written."}, err
	}
	began := time.Now()
	out, err := run(call.ID)
	if err != nil {
		out = Outcome{Result: tools.Result{Error: explainFailure(ctx, err)}}
	}
	secrets := s.record.Secrets()
	out.Output = secrets.String(out.Output)
	out.Error = secrets.String(out.Error)
	s.sink.Emit(event.Tool{
		ID: call.ID, Name: call.Name, Phase: event.PhaseResult, Subject: call.Subject, ByUser: call.ByUser,
		Output: out.Output, Error: out.Error, Diff: out.Diff, ExitCode: out.ExitCode, Millis: time.Since(began).Milliseconds(),
	})
	return out.Result, err
}

func explainFailure(ctx context.Context, err error) string {
	switch {
	case ctx.Err() != nil:
		return "The call was interrupted before it finished."
	case errors.Is(err, ErrLost):
		return "The call may not have finished, because " + err.Error() + ". The next call gets a new container on the same workspace."
	default:
		return "The sandbox failed: " + err.Error()
	}
}

// Call runs and records a tool call of the user's own, which needs no approval.
func (s *Session) Call(ctx context.Context, args tools.Args) (tools.Result, error) {
	ctx, cancel := s.WhileRecording(ctx)
	defer cancel()
	return s.Recorded(ctx, userCall(args), func(id string) (Outcome, error) { return s.runUserCall(ctx, id, args) })
}

func userCall(args tools.Args) event.Tool {
	return event.Tool{Name: args.ToolName(), Subject: args.Subject(), ByUser: true}
}

func (s *Session) runUserCall(ctx context.Context, id string, args tools.Args) (Outcome, error) {
	switch args.(type) {
	case tools.GoogleWebSearch, tools.SaveMemory:
		return Outcome{}, fault.New(fault.Usage, fmt.Errorf("%s needs a model; use package runner", args.ToolName()), "")
	case tools.WriteFile, tools.Replace:
		return s.edit(ctx, args)
	}
	result, err := s.RunTool(ctx, id, args)
	return Outcome{Result: result}, err
}

func (s *Session) edit(ctx context.Context, args tools.Args) (Outcome, error) {
	plan, err := s.PlanEdit(ctx, args)
	if err != nil || plan.Error != "" {
		return Outcome{Result: tools.Result{Error: plan.Error}}, err
	}
	result, err := s.CommitEdit(ctx, args, plan.Hash)
	if err != nil || result.Error != "" {
		return Outcome{Result: result}, err
	}
	return Outcome{Result: result, Diff: plan.Diff}, nil
}
