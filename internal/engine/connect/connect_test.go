package connect

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/fault"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

// withoutEngines is a machine with no engine.
func withoutEngines(t *testing.T) finder {
	dir := enginetest.ShortDir(t)
	for _, name := range []string{
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST", "CONTAINERD_ADDRESS",
		"DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "CONTAINER_CONNECTION", "CONTAINER_SSHKEY",
		"XDG_CONFIG_HOME", "CONTAINERS_CONF", "PODMAN_CONNECTIONS_CONF",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir+"/home")
	t.Setenv("PATH", dir+"/bin")
	t.Setenv("XDG_RUNTIME_DIR", dir+"/session")
	return finder{home: dir + "/home", cache: dir + "/cache", root: dir}
}

func standIn(t *testing.T, socket string) {
	enginetest.Serve(t, socket, enginetest.StandIn(`{"OSType": "linux"}`))
}

func (f finder) reaches(t *testing.T, name, socket string) {
	t.Helper()
	e, err := f.open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	if got := e.Info().Endpoint; got != "unix://"+socket {
		t.Errorf("reached %s, want %s", got, socket)
	}
}

func (f finder) refuses(t *testing.T, name, cause, fix string) error {
	t.Helper()
	_, err := f.open(t.Context(), name)
	kind, hint := fault.Describe(err)
	if kind != fault.Startup || !strings.Contains(err.Error(), cause) || !strings.Contains(hint, fix) {
		t.Fatalf("got %v (%s), want %q with the fix %q", err, hint, cause, fix)
	}
	return err
}

func (f finder) addContext(t *testing.T, name, host string) {
	write(t, fmt.Sprintf("%s/.docker/contexts/meta/%x/meta.json", f.home, sha256.Sum256([]byte(name))),
		fmt.Sprintf(`{"Name": %q, "Endpoints": {"docker": {"Host": %q}}}`, name, host))
}

func TestUsualSockets(t *testing.T) {
	for _, socket := range []string{
		"session/docker.sock", "home/.docker/run/docker.sock", "home/.docker/desktop/docker.sock", "home/.orbstack/run/docker.sock",
		"home/.colima/default/docker.sock", "home/.config/colima/default/docker.sock", "home/.rd/docker.sock", "home/.lima/docker/sock/docker.sock",
	} {
		t.Run(socket, func(t *testing.T) {
			f := withoutEngines(t)
			// A socket that its daemon left behind comes first, and is passed over.
			write(t, f.root+"/var/run/keep", "")
			stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: f.root + "/var/run/docker.sock"})
			if err != nil {
				t.Fatal(err)
			}
			stale.SetUnlinkOnClose(false)
			_ = stale.Close()
			_ = f.refuses(t, "", "no container engine is running", "Docker")
			standIn(t, filepath.Join(f.root, socket))
			f.reaches(t, "", filepath.Join(f.root, socket))
		})
	}
}

func TestChoiceBeatsSearch(t *testing.T) {
	f := withoutEngines(t)
	for _, name := range []string{"var/run/docker.sock", "current", "named", "host", "podman"} {
		standIn(t, filepath.Join(f.root, name))
		f.addContext(t, name, "unix://"+filepath.Join(f.root, name))
	}
	f.reaches(t, "", f.root+"/var/run/docker.sock")
	write(t, f.home+"/.docker/config.json", "\uFEFF{\"currentContext\": \"current\"}\r\n")
	f.reaches(t, "", f.root+"/current")
	t.Setenv("DOCKER_CONTEXT", "named")
	f.reaches(t, "", f.root+"/named")
	t.Setenv("CONTAINER_HOST", "unix://"+f.root+"/podman")
	f.reaches(t, "", f.root+"/podman")
	f.reaches(t, "docker", f.root+"/named")
	t.Setenv("DOCKER_HOST", "unix://"+f.root+"/host")
	f.reaches(t, "", f.root+"/host")
	f.reaches(t, "podman", f.root+"/podman")

	t.Setenv("DOCKER_HOST", "unix://"+f.root+"/gone")
	_ = f.refuses(t, "", "/gone, which DOCKER_HOST names", "unset DOCKER_HOST")
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "unknown")
	_ = f.refuses(t, "docker", `context "unknown"`, "docker context ls")
}

func TestBrokenEngines(t *testing.T) {
	f := withoutEngines(t)
	if _, err := f.open(t.Context(), "dokcer"); err == nil || !strings.Contains(err.Error(), `unknown engine "dokcer"`) {
		t.Errorf("got %v", err)
	}
	enginetest.Serve(t, f.root+"/var/run/docker.sock", http.NotFoundHandler())
	_ = f.refuses(t, "", "docker does not answer", "restart")
	if runtime.GOOS == "linux" {
		write(t, f.root+"/bin/podman", "#!/bin/sh\necho 'newuidmap is missing' >&2; exit 125\n")
		_ = f.refuses(t, "podman", "newuidmap is missing", "/etc/subuid")
		if left, _ := filepath.Glob(f.cache + "/*podman*"); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestPodmanMachine(t *testing.T) {
	f := withoutEngines(t)
	write(t, f.root+"/podman", "#!/bin/sh\n[ \"$1 $2\" = 'machine inspect' ] && echo "+f.root+"/machine.sock\n")
	if _, err := f.podmanMachine(t.Context(), f.root+"/podman"); !errors.Is(err, ErrNoEngine) {
		t.Errorf("a stopped machine gave %v", err)
	}
	standIn(t, f.root+"/machine.sock")
	e, err := f.podmanMachine(t.Context(), f.root+"/podman")
	if err != nil {
		t.Fatal(err)
	}
	_ = e.Close()
}

func TestServiceGetsNoKeys(t *testing.T) {
	got := serviceEnv([]string{"GEMINI_API_KEY=k", "HOME=/h", "HOMEBREW_TOKEN=t", "https_proxy=p", "CONTAINER_HOST=x", "CONTAINERS_CONF=c"})
	if want := []string{"HOME=/h", "https_proxy=p", "CONTAINERS_CONF=c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
