package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session"
)

// agentInstalls holds an agent's installs: a folder for each image and each version of its install commands. Nothing
// on the host reads or runs what is in them.
func agentInstalls(own dirs.Dirs, name string) string {
	return filepath.Join(own.State, "agents", name)
}

// AgentInstalled reports whether an agent has been installed for some image. It is for this module's commands only.
func AgentInstalled(own dirs.Dirs, name string) bool {
	installs, _ := os.ReadDir(agentInstalls(own, name)) // Without the folder there are none.
	return len(installs) > 0
}

// RemoveAgent deletes an agent's installs, unless a session is running it. It is for this module's commands only.
func RemoveAgent(own dirs.Dirs, name string) error {
	installed, _ := os.ReadDir(agentInstalls(own, "")) // Without the folder there are none.
	if !slices.ContainsFunc(installed, func(entry os.DirEntry) bool { return entry.Name() == name }) {
		return fault.New(fault.Usage, fmt.Errorf("no agent %q is installed", name), "`sandbox agent list` shows those that are.")
	}
	metas, _, err := session.In(own.State).List()
	if err != nil {
		return err
	}
	for _, meta := range metas {
		if meta.Agent == name && meta.Status == session.Running {
			return fault.New(fault.Failed, fmt.Errorf("session %s is running %s", meta.Ref(), name),
				fmt.Sprintf("End it first, as with `sandbox stop %s`.", meta.Ref()))
		}
	}
	// The folder is renamed first. If the removal is then cut short, no session takes what is left for a whole install.
	aside := agentInstalls(own, ".removed-"+name)
	if err := nofollow.RemoveAll(aside); err != nil {
		return err
	}
	if err := os.Rename(agentInstalls(own, name), aside); err != nil {
		return err
	}
	return nofollow.RemoveAll(aside)
}
