package machine

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Engine is the one that the tests use unless they name another.
type Engine struct {
	// Name is docker or podman, and is also the name of its client.
	Name string
	// Env leads to it from a test's own home folder.
	Env []string
}

// OwnEngine returns the user's Docker, or their Podman if no Docker answers or SANDBOX_ENGINE names it.
var OwnEngine = sync.OnceValue(func() Engine {
	_, err := exec.LookPath("podman")
	hasPodman := err == nil
	if hasPodman && (os.Getenv("SANDBOX_ENGINE") == "podman" || exec.Command("docker", "version").Run() != nil) {
		// One store of images serves every test, and the session's bus gives a rootless Podman its limits.
		data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local/share"))
		return Engine{Name: "podman", Env: []string{
			"SANDBOX_ENGINE=podman", "XDG_DATA_HOME=" + data, "DBUS_SESSION_BUS_ADDRESS=" + os.Getenv("DBUS_SESSION_BUS_ADDRESS"),
		}}
	}
	// A context is kept in the real home folder.
	if host := DockerHost(); host != "" && host != "unix:///var/run/docker.sock" {
		return Engine{Name: "docker", Env: []string{"DOCKER_HOST=" + host}}
	}
	return Engine{Name: "docker"}
})

// DockerHost returns the address that Docker's client uses, or "" if there is no client.
func DockerHost() string {
	out, _ := exec.Command("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Output()
	return strings.TrimSpace(string(out))
}

// Client returns a command of the own engine's client.
func Client(args ...string) *exec.Cmd { return exec.Command(OwnEngine().Name, args...) }

// NeedDocker ends the test if the user has only Podman.
func NeedDocker(t testing.TB) {
	t.Helper()
	if OwnEngine().Name != "docker" {
		Lacks(t, "Docker")
	}
}

// HasGVisor reports whether the own engine has the runtime runsc.
func HasGVisor() bool {
	out, _ := Client("info", "--format", "{{json .Runtimes}}").Output()
	return strings.Contains(string(out), `"runsc"`)
}

// NeedGVisor ends the test unless it has.
func NeedGVisor(t testing.TB) {
	t.Helper()
	if !HasGVisor() {
		Lacks(t, "gVisor as a runtime of Docker")
	}
}

// hasLimits reports whether the own engine can limit memory, processors and processes. A rootless one can only with
// cgroup v2, in a login session of systemd.
var hasLimits = sync.OnceValue(func() bool {
	if OwnEngine().Name == "docker" {
		out, _ := Client("info", "--format", "{{and .MemoryLimit .CPUCfsQuota .PidsLimit}}").Output()
		return strings.TrimSpace(string(out)) == "true"
	}
	out, _ := Client("info", "--format", "{{range .Host.CgroupControllers}}{{.}} {{end}}").Output()
	controllers := strings.Fields(string(out))
	return slices.Contains(controllers, "memory") && slices.Contains(controllers, "cpu") && slices.Contains(controllers, "pids")
})

// NeedLimits ends a test that needs a profile's limits in force, or that expects no warning about them.
func NeedLimits(t testing.TB) {
	t.Helper()
	if !hasLimits() {
		Lacks(t, RootlessLimits)
	}
}

// RootlessLimits names what [NeedLimits] asks for.
const RootlessLimits = "limits on a rootless engine (needs cgroup v2 and a systemd session)"
