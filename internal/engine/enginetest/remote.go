package enginetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/machine"
)

const (
	// RemoteSocket reaches the set-up script's remote Docker without ssh or TLS. That Docker cannot see /tmp.
	RemoteSocket = "/run/sandbox-setup/remote.sock"
	// RemoteAccess has its keys and ports.
	RemoteAccess = "/var/lib/sandbox-setup/remote-access"
	// Toolbox is an image that it holds, with busybox, git, curl and Python.
	Toolbox = "localhost/sandbox-test-toolbox:1"
)

// RemoteAddress returns where the remote Docker is reached by "ssh" or by "tls".
func RemoteAddress(t testing.TB, way string) string {
	t.Helper()
	machine.NeedRoot(t, "a remote Docker")
	port, err := os.ReadFile(filepath.Join(RemoteAccess, way+"-port"))
	if err != nil {
		t.Fatalf("%v; run scripts/setup.sh --tests", err)
	}
	return "127.0.0.1:" + strings.TrimSpace(string(port))
}

// OverSSH returns the remote Docker behind its sshd.
func OverSSH(t testing.TB) Target {
	t.Helper()
	return Target{Name: "docker-ssh", Client: "docker", Remote: true, Env: []string{
		"SANDBOX_ENGINE=docker", "SANDBOX_IMAGE=" + Toolbox, "DOCKER_HOST=ssh://root@" + RemoteAddress(t, "ssh"),
		"PATH=" + RemoteAccess + "/bin:" + os.Getenv("PATH"),
	}}
}

// OverTLS returns the remote Docker behind TLS.
func OverTLS(t testing.TB) Target {
	t.Helper()
	return Target{Name: "docker-tls", Client: "docker", Remote: true, Env: []string{
		"SANDBOX_ENGINE=docker", "SANDBOX_IMAGE=" + Toolbox, "DOCKER_HOST=tcp://" + RemoteAddress(t, "tls"),
		"DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=" + RemoteAccess,
	}}
}
