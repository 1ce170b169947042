// Package agent_test tests `sandbox agent`: with agents that are small scripts, and with the real programs.
package agent_test

import (
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newProject returns a user whose workspace is a repository with one commit.
func newProject(t *testing.T) *harness.User {
	t.Helper()
	u := harness.New(t)
	u.Write("README", "a project\n")
	u.InitRepository()
	return u
}

// hasBundle reports whether the latest session's commits have left its container.
func hasBundle(u *harness.User) bool {
	return u.Exists(filepath.Join(u.Store().Paths(u.Session().ID).Workspace(), "bundle"))
}
