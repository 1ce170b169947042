package enginetest

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/machine"
)

// Target is one way to run a container.
type Target struct {
	Name string
	// Env makes both sandbox and Client use it.
	Env []string
	// Client is the engine's own command.
	Client string
	// Runtime goes into the profile.
	Runtime string
	// User is who runs it, or nil for the test's own user.
	User *syscall.Credential
	// Remote says that it cannot see the test's files.
	Remote bool
	// InVM says that it sees the test's files, but that the test does not see its processes.
	InVM bool
	// clientEnv has Client take another way to the engine.
	clientEnv []string
}

// Targets returns every engine that the suite covers, the rootless one for its own user.
func Targets(t testing.TB) []Target {
	t.Helper()
	if os.Getuid() != 0 {
		return ofOrdinaryUser(t)
	}
	account, err := user.Lookup(rootlessUser)
	if err != nil {
		t.Fatalf("%v; run scripts/setup.sh --tests", err)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	gvisor := []string{"SANDBOX_ENGINE=docker"}
	if !machine.HasGVisor() {
		gvisor = append(gvisor, "DOCKER_HOST=unix://"+gvisorSocket)
	}
	return []Target{
		{Name: "docker", Env: []string{"SANDBOX_ENGINE=docker"}, Client: "docker"},
		{Name: "gvisor", Env: gvisor, Client: "docker", Runtime: "runsc"},
		{Name: "podman", Env: []string{"SANDBOX_ENGINE=podman"}, Client: "podman"},
		{
			Name: "podman-rootless", Client: "podman", User: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)},
			// One store serves every test, as it would one user.
			Env: []string{"SANDBOX_ENGINE=podman", "XDG_RUNTIME_DIR=", "XDG_DATA_HOME=" + filepath.Join(account.HomeDir, ".local/share")},
		},
		{Name: "containerd", Env: []string{"SANDBOX_ENGINE=containerd", "CONTAINERD_ADDRESS=" + ContainerdSocket}, Client: "ctr"},
		OverSSH(t),
		OverTLS(t),
		OnCluster(),
	}
}

// Adopt makes cmd run as the target's user, and gives that user the folder root with all that is in it.
func (e Target) Adopt(t testing.TB, cmd *exec.Cmd, root string) *exec.Cmd {
	t.Helper()
	if e.User == nil {
		return cmd
	}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if err := os.Lchown(path, int(e.User.Uid), int(e.User.Gid)); !os.IsNotExist(err) {
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: e.User}
	return cmd
}

// Command returns a command of the engine's own client.
func (e Target) Command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(e.Client, args...)
	cmd.Dir = "/"
	cmd.Env = slices.Concat(env, e.clientEnv)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: e.User}
	return cmd
}

// Reachable returns a copy of a program that any user can run, since a checkout may lie in a private folder.
func Reachable(t testing.TB, program string) string {
	t.Helper()
	dir := ShortDir(t)
	copied := filepath.Join(dir, filepath.Base(program))
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	// A copy written by this process could be open in a child that it has forked, and then fail to run.
	if out, err := exec.Command("install", "-m", "755", program, copied).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return copied
}
