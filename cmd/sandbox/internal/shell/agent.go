package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox"
)

// RunAgent runs the agent that opts.Session names, with opts.Argv as its further arguments. A status other than zero is
// returned as a fault.Exit.
func RunAgent(ctx context.Context, opts Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	user := newStreams(opts)
	cfg := opts.Session
	cfg.Kind = session.KindAgent
	cfg.Task = strings.Join(append([]string{cfg.Agent}, opts.Argv...), " ")
	cfg.OnStop = stop
	cfg.Asker = agentAsker{user}
	cfg.Progress = user.messages
	cfg.Events = user.eventSink()
	plan, err := sandbox.NewPlan(cfg)
	if err != nil {
		return err
	}
	agent := plan.Policy.Agent
	if !opts.Quiet {
		fmt.Fprintf(user.messages, "sandbox: our approvals do not see the calls of %s; only the container and the profile bound them\n",
			termtext.Line(agent.Description))
	}
	resumesSameAgent := plan.Continued != nil && plan.Continued.Meta().Agent == agent.Name
	if resumesSameAgent && len(opts.Argv) == 0 && len(agent.Continue) > 0 {
		plan.Notices = append(plan.Notices, "to go on with its conversation too, add `-- "+sandbox.Quote(agent.Continue)+"`")
	}
	s, err := sandbox.Launch(ctx, plan)
	if err != nil {
		return err
	}
	return user.runToEnd(ctx, s, agentRunner{s}, wire.Command{Argv: opts.Argv})
}

// agentRunner takes a command's Argv as the arguments of the session's agent.
type agentRunner struct{ session *sandbox.Session }

func (r agentRunner) Exec(ctx context.Context, cmd wire.Command) (int, error) {
	return r.session.ExecAgent(ctx, cmd)
}

// agentAsker asks nothing while the agent has the terminal: keys that were meant for the agent would answer.
type agentAsker struct{ user *streams }

func (a agentAsker) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	if a.user.cooked.Load() != nil {
		return ask.Answer{}, ask.ErrNobody
	}
	return a.user.Ask(ctx, q)
}
