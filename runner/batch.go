package runner

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
	"github.com/sandbox/sandbox/sandbox"
)

// Preview returns the policy that a session would get, or why it could not start, and starts nothing. withModel also
// checks the model's name and that it has a key. It is for this module's commands only.
func Preview(ctx context.Context, cfg Config, withModel bool) (policy.Resolved, error) {
	plan, err := sandbox.NewPlan(cfg.Config)
	if err != nil {
		return policy.Resolved{}, err
	}
	err = plan.Validate()
	// A URL's workspace does not exist yet.
	if resolved := plan.Policy; err == nil && resolved.URL == nil {
		err = mounts.Request{Root: resolved.Workspace, Extra: resolved.Profile.Mounts, Dirs: resolved.Dirs, AllowBroad: resolved.AllowBroad}.Check()
	}
	if err == nil && withModel {
		_, err = openModel(ctx, plan.Policy.Model, plan.Policy.Workspace)
	}
	return plan.Policy, errors.Join(err, plan.Abandon())
}

// ShareRateLimits returns a context whose sessions all wait when a provider tells one of them that it is rate-limited.
// It is for this module's commands only.
func ShareRateLimits(ctx context.Context) context.Context { return transport.SharePauses(ctx) }
