// Package harness runs the real binary for end-to-end tests, as a user with a home folder, a workspace and an engine.
// Nothing of the real user's settings or keys reaches it.
package harness

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const binaryVariable = "SANDBOX_TEST_BINARY"

// Main is a package's TestMain. It runs `make build` unless SANDBOX_TEST_BINARY names the binary to test. Under
// -short it runs none of the package's tests, since they need an engine.
func Main(m *testing.M) {
	if Short() {
		return
	}
	if os.Getenv(binaryVariable) == "" {
		if out, err := exec.Command("make", "-C", Checkout(), "build").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "make build: %v\n%s", err, out)
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}

// Checkout returns the module's root.
func Checkout() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Binary returns the path of the program under test.
func Binary() string {
	if path := os.Getenv(binaryVariable); path != "" {
		return path
	}
	return filepath.Join(Checkout(), "bin", "sandbox")
}

// User is one test's world. Its commands run in Workspace, on the image `host`.
type User struct {
	T testing.TB
	// Root holds Home and Workspace, side by side.
	Root, Home, Workspace string
	// Env is the commands' whole environment. A later entry wins.
	Env []string

	certificate *tls.Certificate
}

// New returns a user with an empty home folder and an empty workspace.
func New(t testing.TB) *User {
	t.Helper()
	root, err := os.MkdirTemp("", "sandbox-test-")
	must.Succeed(t, err)
	t.Cleanup(func() {
		// Podman writes to the home folder while it removes a container, which it does after the command has returned.
		wait.Until(t, root+" can be removed", func() bool { return nofollow.RemoveAll(root) == nil })
	})
	root = dirs.Resolve(root)
	u := &User{T: t, Root: root, Home: filepath.Join(root, "home"), Workspace: filepath.Join(root, "project")}
	must.Succeed(t, errors.Join(os.Mkdir(u.Home, 0o755), os.Mkdir(u.Workspace, 0o755)))
	u.Env = cleanEnv(u.Home)
	return u
}

// cleanEnv returns an environment with nothing of the real user's in it but the way to programs and engines.
func cleanEnv(home string) []string {
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "SANDBOX_IMAGE=host"}
	for _, name := range []string{"DOCKER_HOST", "CONTAINER_HOST", "CONTAINERD_ADDRESS", "SANDBOX_ENGINE", "XDG_RUNTIME_DIR", "GORACE"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return append(env, machine.OwnEngine().Env...)
}

// Setenv adds NAME=VALUE entries to the environment of later commands.
func (u *User) Setenv(entries ...string) { u.Env = append(u.Env, entries...) }

// Model starts a fake Gemini server that plays steps, and gives later commands its address and key.
func (u *User) Model(steps ...fakemodel.Step) *fakemodel.Server {
	u.T.Helper()
	server := fakemodel.Gemini(u.T, steps...)
	u.Setenv(server.Env()...)
	return server
}

// Command returns the binary's command, not started. It has no terminal, and is killed after wait.Timeout or with the test.
func (u *User) Command(args ...string) *exec.Cmd { return u.Program(Binary(), args...) }

// Program is [User.Command] for any other program.
func (u *User) Program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.T.Context(), wait.Timeout)
	u.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = u.Workspace
	cmd.Env = slices.Clone(u.Env)
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Run runs the binary to its end, with no input.
func (u *User) Run(args ...string) Result {
	u.T.Helper()
	return u.Start(u.Command(args...)).Wait()
}

// Pipe is Run with input on stdin.
func (u *User) Pipe(input string, args ...string) Result {
	u.T.Helper()
	cmd := u.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return u.Start(cmd).Wait()
}
