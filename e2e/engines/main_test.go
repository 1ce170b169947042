//go:build linux

// Package engines_test holds every engine to the same promises, through the real binary.
package engines_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	harness.Main(m)
}

// world is a user of one engine, in a folder with an awkward name.
type world struct {
	*harness.User
	target enginetest.Target
	binary string
}

func newWorld(t *testing.T, target enginetest.Target, binary string) world {
	u := harness.New(t)
	u.Workspace += ` a,b:c="é"`
	u.Write("README", "hello\n")
	u.Setenv(target.Env...)
	w := world{u, target, binary}
	w.use("standard", "")
	if target.Remote && !target.IsCluster() {
		t.Cleanup(w.removeVolumes)
	}
	return w
}

// use sets the profile of later commands. On a remote engine no workspace is live.
func (w world) use(base, more string) {
	if w.target.Remote && base == "standard" {
		more += "\nworkspace: {mode: review}"
	}
	if w.target.Runtime != "" {
		more += "\nruntime: " + w.target.Runtime
	}
	w.Profile("chosen", "extends: "+base+"\n"+more+"\n")
	w.Setenv("SANDBOX_PROFILE=chosen")
}

func (w world) command(args ...string) *exec.Cmd {
	return w.target.Adopt(w.T, w.Program(w.binary, args...), w.Root)
}

func (w world) run(args ...string) harness.Result {
	w.T.Helper()
	return w.Start(w.command(args...)).Wait()
}

// sh runs a script in the sandbox, which must succeed.
func (w world) sh(script string, flags ...string) harness.Result {
	w.T.Helper()
	return w.run(append(append([]string{"exec"}, flags...), "--", "sh", "-c", script)...).OK()
}

// containers asks the engine's own client for this user's containers, running or not.
func (w world) containers() []string {
	w.T.Helper()
	args := []string{"ps", "--all", "--quiet", "--filter", w.filter()}
	if w.target.Client == "ctr" {
		args = []string{"containers", "list", "--quiet", `labels."` + engine.StoreLabel + `"=="` + w.Store().Dir + `"`}
	}
	if w.target.IsCluster() {
		args = []string{"get", "pods", "--output", "name", "--selector", strings.TrimPrefix(w.filter(), "label=")}
	}
	out, err := w.target.Command(w.Env, args...).Output()
	if err != nil {
		// Podman fails when a container goes while it is listing.
		w.T.Logf("%s %q: %v", w.target.Client, args, err)
		return []string{"unknown"}
	}
	return strings.Fields(string(out))
}

func (w world) awaitNoContainer() {
	w.T.Helper()
	wait.Until(w.T, "no container is left", func() bool { return len(w.containers()) == 0 })
}

// filter picks what this user has on the engine.
func (w world) filter() string {
	w.T.Helper()
	label, err := w.Store().Label(engine.Info{Remote: w.target.Remote})
	must.Succeed(w.T, err)
	return "label=" + engine.StoreLabel + "=" + label
}

// written returns the host's path of a file that the latest session writes in its workspace.
func (w world) written(name string) string {
	if !w.target.Remote {
		return w.Path(name)
	}
	metas, _, _ := w.Store().List()
	if len(metas) == 0 {
		return w.Path(name)
	}
	return filepath.Join(w.Store().Paths(metas[0].ID).Workspace(), "copy", name)
}

// rootlessPodman is the target of a second user, who has no other engine. It takes root.
func rootlessPodman(t *testing.T) enginetest.Target {
	targets := enginetest.Targets(t)
	return targets[slices.IndexFunc(targets, func(target enginetest.Target) bool { return target.Name == "podman-rootless" })]
}
