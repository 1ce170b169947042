package sandbox

// To create a container, Docker unmounts an overlay, and Linux then writes out all that is unwritten on that file system.
// A copy of the environment that was made just before would have to reach the disk first, which can take as long as
// making it. So where it is safe, the copy is made while the container starts. Until it is whole, only the guest runs
// there, and has been told nothing.

import (
	"context"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/wire"
)

// canFillWhileStarting reports whether a new session's container can be started without a look at the environment's files.
func (s *Session) canFillWhileStarting(plan *Plan, st stage) bool {
	if s.origin.copy == nil || plan.Continued != nil || !s.engine.Info().Native {
		return false
	}
	// A patch, decoys, an agent's settings and another owner all go on top of those files.
	if plan.overlay != nil || s.hasDecoys(st.policy) || st.policy.Agent != nil || s.user != nil {
		return false
	}
	trees := []string{wire.HomePath}
	for _, place := range s.origin.copy.Record.Places {
		trees = append(trees, path.Join(st.policy.Workspace, place))
	}
	// The copy could replace a mount point, and so undo the mount.
	return !slices.ContainsFunc(slices.Concat(st.image.Mounts, st.workspace.Mounts()), func(m engine.Mount) bool {
		return slices.ContainsFunc(trees, func(tree string) bool { return dirs.Within(tree, m.Target) })
	})
}

// beginAndFill starts a container in the background, and copies the environment meanwhile. After an error the
// container is gone.
func (s *Session) beginAndFill(ctx context.Context, st stage) (*container, error) {
	filled := make(chan error, 1)
	c := s.beginWith(st, filled)
	err := s.fill(ctx, st.policy, st.workspace)
	filled <- err
	if err != nil {
		<-c.started
	}
	return c, err
}
