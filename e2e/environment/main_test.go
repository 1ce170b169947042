// Package environment_test tries `sandbox setup`, and the sessions that start from what it made, through the real binary.
package environment_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// install stands for a package manager: it fills a cache in the home folder and node_modules.
const install = "mkdir -p ~/.cache/tool node_modules/dep; echo cached > ~/.cache/tool/entry; echo installed > node_modules/dep/index.js"

// look prints what install wrote, if it is there.
const look = "cat ~/.cache/tool/entry node_modules/dep/index.js 2>/dev/null || true"

type user struct{ *harness.User }

func newUser(t *testing.T) user {
	t.Parallel()
	u := user{harness.New(t)}
	u.Write("package.json", "{}\n")
	u.Write("package-lock.json", "{}\n")
	return u
}

// prepared returns a user whose folder has an environment.
func prepared(t *testing.T) user {
	u := newUser(t)
	u.Run("setup", "--", install).OK()
	return u
}

// task runs a script in a new session.
func (u user) task(script string, flags ...string) harness.Result {
	u.T.Helper()
	args := append([]string{"exec", "--new"}, flags...)
	return u.Run(append(args, "--", "sh", "-ec", script)...)
}

// prints fails the test unless a command succeeded with exactly this output.
func (u user) prints(result harness.Result, want string) harness.Result {
	u.T.Helper()
	if result.OK().Stdout != want {
		u.T.Errorf("want the output %q from %s", want, result)
	}
	return result
}

func (u user) state() string { return filepath.Dir(u.Store().Dir) }

// find returns the paths beneath dir that have this name.
func find(dir, name string) (paths []string) {
	// Files may vanish meanwhile.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == name {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
