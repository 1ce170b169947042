package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// maxSideBySide bounds the reads that run at once.
const maxSideBySide = 8

func failure(text string) sandbox.Outcome { return sandbox.Outcome{Result: tools.Result{Error: text}} }

// runCalls returns a result for each call, even with an error. Reads that follow each other run side by side, and
// everything else in order.
func (s *Session) runCalls(ctx context.Context, calls []chat.Call) ([]tools.Result, error) {
	results := slices.Repeat([]tools.Result{{Error: "Not run: the turn was stopped first."}}, len(calls))
	for start := 0; start < len(calls); {
		end := start + 1
		for end < len(calls) && s.onlyReads(calls[start].Name) && s.onlyReads(calls[end].Name) {
			end++
		}
		var group errgroup.Group
		group.SetLimit(maxSideBySide)
		for i := start; i < end && ctx.Err() == nil; i++ {
			group.Go(func() (err error) {
				results[i], err = s.call(ctx, calls[i])
				return err
			})
		}
		if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
			return results, err
		}
		start = end
	}
	return results, nil
}

// CallAsModel runs a tool as if the model had called it, through the approval gate.
func (s *Session) CallAsModel(ctx context.Context, name string, args json.RawMessage) (tools.Result, error) {
	ctx, cancel := s.WhileRecording(ctx)
	defer cancel()
	result, err := s.call(ctx, chat.Call{Name: name, Args: args})
	// Looking for new commits would take longer than a small call to an MCP server does. What a server commits is saved
	// with the next command, or at the end.
	if !s.onlyReads(name) && !s.servers.Load().Owns(name) {
		s.SaveCommits(context.WithoutCancel(ctx))
	}
	annotate(&result, s.takeNotes())
	return result, err
}

// call runs one call of the model's.
func (s *Session) call(ctx context.Context, call chat.Call) (tools.Result, error) {
	s.Count(func(stats *session.Stats) { stats.ToolCalls++ })
	entry := event.Tool{Name: call.Name}
	if json.Valid(call.Args) {
		entry.Args = call.Args
	}
	if call.Malformed != "" {
		return s.rejected(ctx, entry, fmt.Sprintf("the arguments could not be read (%s); send one JSON object", call.Malformed))
	}
	if s.servers.Load().Owns(call.Name) {
		return s.callServer(ctx, entry, call)
	}
	args, err := tools.Parse(call.Name, call.Args)
	if err != nil {
		return s.rejected(ctx, entry, err.Error())
	}
	entry.Subject = args.Subject()
	return s.recorded(ctx, entry, func(id string) (sandbox.Outcome, error) { return s.builtin(ctx, id, args) })
}

// recorded puts a call of the model's on the timeline, and runs it.
func (s *Session) recorded(ctx context.Context, entry event.Tool, run func(id string) (sandbox.Outcome, error)) (tools.Result, error) {
	return survivable(s.Recorded(ctx, entry, run))
}

// rejected puts a call with bad arguments on the timeline, and answers it with what is wrong.
func (s *Session) rejected(ctx context.Context, entry event.Tool, why string) (tools.Result, error) {
	return s.recorded(ctx, entry, func(string) (sandbox.Outcome, error) { return failure(why), nil })
}

// CallAsUser runs a tool that the user typed, which needs no approval. The model is not told.
func (s *Session) CallAsUser(ctx context.Context, args tools.Args) (tools.Result, error) {
	return survivable(s.Call(ctx, args))
}

// survivable drops the error of a container that died during a call: the result tells of it, and the work can go on.
func survivable(result tools.Result, err error) (tools.Result, error) {
	if errors.Is(err, sandbox.ErrLost) {
		return result, nil
	}
	return result, err
}
