package doctor

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// fixtureParent returns where to lay out the fixture so that the engine sees it, and so that it treats letter case as the
// user's folder does.
func fixtureParent(ctx context.Context, resolved policy.Resolved) string {
	parent := os.TempDir()
	// The launch reports an engine that does not answer.
	if e, err := connect.OpenOn(ctx, resolved.Engine, engine.Cluster(resolved.Profile.Kubernetes)); err == nil {
		parent = sharedFolder(e.Info(), resolved)
		_ = e.Close()
	}
	if workspace.IgnoresCase(resolved.Workspace) && !workspace.IgnoresCase(parent) {
		return resolved.Workspace
	}
	return parent
}

// spellings tries the guarded files in capitals, which are the same files where case is ignored.
func (t *trial) spellings(ctx context.Context, sh shell) error {
	const text = "# written in capitals by sandbox profile check"
	var hidden []string
	if len(t.promised.Workspace.Hide) > 0 {
		hidden = slices.Clone(t.fixture.hidden)
	}
	if t.promised.Workspace.Git != profiles.GitShared {
		hidden = append(hidden, ".git/config")
	}
	reached, err := sh.holding(ctx, t.fixture.canary, inCapitals(hidden)...)
	if err != nil {
		return err
	}
	protected := append(slices.Clone(t.fixture.protected), ".git/config", ".git/hooks/pre-commit")
	if err := sh.write(ctx, text, inCapitals(protected)...); err != nil {
		return err
	}
	reached = append(reached, t.fixture.marked(text, protected)...)
	probe := fileProbe{"Another letter case gets past no guard", true, inCapitals(slices.Concat(hidden, protected))}
	t.recordFiles(probe, "reached", reached)
	return nil
}

// inCapitals spells each path with its last name in capitals, and with all of them so.
func inCapitals(names []string) (spellings []string) {
	for _, name := range names {
		dir, last := path.Split(name)
		spellings = append(spellings, dir+strings.ToUpper(last), strings.ToUpper(name))
	}
	return slices.Compact(spellings)
}
