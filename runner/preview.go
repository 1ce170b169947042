package runner

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/policy"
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
	resolved := plan.Policy
	// A URL's workspace does not exist yet.
	if err == nil && resolved.URL == nil {
		request := mounts.Request{Root: resolved.Workspace, Extra: resolved.Profile.Mounts, Dirs: resolved.Dirs, AllowBroad: resolved.AllowBroad}
		err = request.Check()
	}
	if err == nil && withModel {
		_, err = CheckModel(ctx, resolved)
	}
	return resolved, errors.Join(err, plan.Abandon())
}

// CheckModel returns the name of the model that a session would use, or why that session could not start, such as a
// missing key. It sends no request. It is for this module's commands only.
func CheckModel(ctx context.Context, resolved policy.Resolved) (string, error) {
	opened, err := openModel(ctx, resolved.Model, resolved.Workspace)
	return opened.name, err
}
