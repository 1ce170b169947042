package runner

import (
	"context"

	"github.com/sandbox/sandbox/internal/config"
)

// CheckModel is an entry for this module's own packages, and no promise to other programs. It returns the name of the
// model that a session would use, or why that session could not start, such as a missing key. It sends no request.
func CheckModel(ctx context.Context, policy config.Resolved) (string, error) {
	opened, err := openModel(ctx, policy.Model, policy.Workspace)
	return opened.name, err
}
