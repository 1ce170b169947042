package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
)

// gate decides whether a call of the model's may run. Refusals come first, so no flag or answer beats one.
type gate struct {
	asker ask.Asker
	sink  event.Sink

	mu sync.Mutex
	// standing approves whatever would be asked: --yes, the answer "everything", or the MCP client's own confirmation.
	standing event.Decider
	// always has the scopes and the exact commands that the user approved for the session.
	always map[string]bool
	// programs allows the programs of those commands, with any arguments.
	programs rules.Set
	// unanswered counts the calls that were refused because nobody could be asked.
	unanswered int
}

// request is a call before the gate.
type request struct {
	id, tool, subject string
	// command is set for the shell.
	command string
	rules   rules.Set
	// approval is what the profile says of this kind of call. It is empty for calls that only read.
	approval profiles.Approval
	// trusted says that the settings vouch for the tool's server.
	trusted bool
}

func newGate(cfg Config, sink event.Sink) *gate {
	g := &gate{asker: cfg.Asker, sink: sink, always: map[string]bool{}}
	if cfg.ForClient {
		g.standing = event.ByClient
	} else if cfg.Yes {
		g.standing = event.ByFlag
	}
	return g
}

// forbids returns the refusal for a call that no answer could allow, or nothing.
func (g *gate) forbids(req request) (refusal string) {
	if verdict, why := req.rules.Judge(req.tool, req.command); verdict == rules.Excluded {
		g.record(req, false, event.ByRule, why)
		return fmt.Sprintf("Refused by the user's settings: %s. Do not look for a way round the rule.", why)
	}
	if req.approval == profiles.Deny {
		g.record(req, false, event.ByProfile, "the profile denies this kind of call")
		return "Refused: the profile denies this kind of call. Do what you can without it, and tell the user."
	}
	return ""
}

// approve returns nothing if the call may run exactly as q shows it, and else the refusal, in words for the model.
func (g *gate) approve(ctx context.Context, req request, q ask.Question) (refusal string, err error) {
	if refusal := g.forbids(req); refusal != "" || req.approval == "" {
		return refusal, nil
	}
	if by := g.approvedBy(req, q); by != "" {
		g.record(req, true, by, "")
		return "", nil
	}
	if req.command != "" {
		q.Scope = shellScope(req.command)
	}
	answer, err := g.asker.Ask(ctx, q)
	switch {
	case errors.Is(err, ask.ErrNobody):
		g.mu.Lock()
		g.unanswered++
		g.mu.Unlock()
		g.record(req, false, event.ByNobody, "nobody could be asked")
		return "Refused: this call needs the user's approval, and nobody can be asked in this run. Do not repeat it. " +
			"Do what you can without it, and say what is left.", nil
	case err != nil:
		return "", err
	case answer.Verdict == ask.No:
		g.record(req, false, event.ByUser, answer.Reason)
		if answer.Reason == "" {
			return "The user refused this call. Do not repeat it; try another way, or ask what they want.", nil
		}
		return "The user refused this call, and said: " + answer.Reason, nil
	case answer.Verdict == ask.Everything:
		g.mu.Lock()
		g.standing = event.BySession
		g.mu.Unlock()
	case answer.Verdict != ask.Once:
		g.approveAlways(req, q)
	}
	g.record(req, true, event.ByUser, "")
	return "", nil
}

// approvedBy returns what approves a call without a question, if anything does.
func (g *gate) approvedBy(req request, q ask.Question) event.Decider {
	if req.approval == profiles.Allow {
		return event.ByProfile
	}
	if verdict, _ := req.rules.Judge(req.tool, req.command); verdict == rules.Allowed || req.trusted {
		return event.ByRule
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if verdict, _ := g.programs.Judge(req.tool, req.command); verdict == rules.Allowed || g.always[scopeKey(req, q)] {
		return event.BySession
	}
	return g.standing
}

// approvesAll returns what approves every call, if anything does.
func (g *gate) approvesAll() event.Decider {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.standing
}

// scopeKey is what the answer "always" is remembered under.
func scopeKey(req request, q ask.Question) string {
	if req.command != "" {
		return string(q.Kind) + " " + req.command
	}
	return string(q.Kind) + " " + q.Scope
}

// shellScope says what the answer "always" would approve of a command.
func shellScope(command string) string {
	if _, programs := (rules.Set{}).AllowPrograms(command); len(programs) > 0 {
		return strings.Join(programs, ", ")
	}
	return "this exact command"
}

// approveAlways remembers the answer "always".
func (g *gate) approveAlways(req request, q ask.Question) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.always[scopeKey(req, q)] = true
	if req.command != "" {
		g.programs, _ = g.programs.AllowPrograms(req.command)
	}
}

// forget drops every "always".
func (g *gate) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.always)
	g.programs = rules.Set{}
}

// unasked counts the calls that were refused because nobody could be asked.
func (g *gate) unasked() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.unanswered
}

func (g *gate) record(req request, allowed bool, by event.Decider, reason string) {
	g.sink.Emit(event.Approval{ToolID: req.id, Tool: req.tool, Subject: req.subject, Allowed: allowed, By: by, Reason: reason})
}
