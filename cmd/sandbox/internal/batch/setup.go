package batch

import (
	"context"
	"io"
	"sync"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/sandbox"
)

// setup is what --setup does for the jobs that have one folder and profile. The first of them runs it, and all get
// its outcome.
type setup struct {
	once   sync.Once
	output string
	err    error
}

// await returns when the set-up has ended, with the end of its output.
func (s *setup) await(ctx context.Context, cfg sandbox.Config) (output string, _ error) {
	s.once.Do(func() { s.output, s.err = setUp(ctx, cfg) })
	return s.output, fault.Default(fault.Startup, s.err)
}

func setUp(ctx context.Context, cfg sandbox.Config) (string, error) {
	output := &bounded.Tail{Limit: maxOutput}
	cfg.Progress = io.MultiWriter(cfg.Progress, output)
	plan, err := sandbox.NewPlan(cfg)
	if err != nil {
		return "", err
	}
	err = plan.SetUpIfNeeded(ctx)
	return redact.New(plan.Policy.Secrets()...).String(output.String()), err
}
