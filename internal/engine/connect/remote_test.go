package connect

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
)

func TestAddressesThatAreRefused(t *testing.T) {
	for _, c := range []struct{ variable, address, cause string }{
		{"DOCKER_HOST", "tcp://engine.invalid:2375", "without verified TLS"},
		{"CONTAINER_HOST", "tcp://engine.invalid:2375", "without verified TLS"},
		{"DOCKER_HOST", "ssh://me:secret@engine.invalid", "holds a password"},
		{"DOCKER_HOST", "ssh://me:secret@engine.invalid:port", "no address of an engine"},
		{"DOCKER_HOST", "https://engine.invalid", "no address of an engine"},
		{"DOCKER_HOST", "docker.sock", "not the address of a Unix socket"},
		{"DOCKER_HOST", "ssh://engine.invalid", `"ssh": executable file not found`},
		{"CONTAINERD_ADDRESS", "ssh://me:secret@engine.invalid", "only Docker and Podman"},
		{"CONTAINER_CONNECTION", "unknown", "none of that name"},
	} {
		f := withoutEngines(t)
		t.Setenv(c.variable, c.address)
		if err := f.refuses(t, "", c.cause, "unset "+c.variable); strings.Contains(err.Error(), "secret") {
			t.Errorf("%v quotes a password", err)
		}
	}
}

func TestWhatSSHIsAskedToDo(t *testing.T) {
	const podman5 = `{"Connection": {"Connections": {"far": {"URI": "ssh://me@engine.invalid/run/p.sock", "Identity": "/key"}}}}`
	const podman4 = "[engine.service_destinations.far]\nuri = \"ssh://me@engine.invalid/run/p.sock\"\nidentity = \"/key\"\n"
	const podman = "-i /key -- engine.invalid podman '--url=unix:///run/p.sock' system dial-stdio"
	for name, c := range map[string]struct {
		env           []string
		file, content string
		want          string
	}{
		"DOCKER_HOST":       {env: []string{"DOCKER_HOST", "ssh://me@engine.invalid:2222"}, want: "-- engine.invalid docker system dial-stdio"},
		"context":           {env: []string{"DOCKER_CONTEXT", "far"}, want: "-- engine.invalid docker '--host=unix:///a b.sock' system dial-stdio"},
		"CONTAINER_HOST":    {env: []string{"CONTAINER_HOST", "ssh://me@engine.invalid/run/p.sock?secure=true", "CONTAINER_SSHKEY", "/key"}, want: podman},
		"Podman 5":          {env: []string{"CONTAINER_CONNECTION", "far"}, file: "podman-connections.json", content: podman5, want: podman},
		"Podman 4":          {env: []string{"CONTAINER_CONNECTION", "far"}, file: "containers.conf", content: podman4, want: podman},
		"a byte order mark": {env: []string{"CONTAINER_CONNECTION", "far"}, file: "containers.conf", content: "\ufeff" + podman4, want: podman},
		"both variables": {
			env:  []string{"CONTAINER_CONNECTION", "far", "CONTAINER_HOST", "ssh://other.invalid"},
			file: "containers.conf", content: podman4, want: podman,
		},
		"the default connection": {file: "containers.conf", content: "[engine]\nremote = true\nactive_service = \"far\"\n" + podman4, want: podman},
	} {
		t.Run(name, func(t *testing.T) {
			f := withoutEngines(t)
			f.addContext(t, "far", "ssh://me@engine.invalid/a b.sock")
			if c.file != "" {
				write(t, f.home+"/.config/containers/"+c.file, c.content)
			}
			for i := 0; i < len(c.env); i += 2 {
				t.Setenv(c.env[i], c.env[i+1])
			}
			write(t, f.root+"/bin/ssh", fmt.Sprintf("#!/bin/sh\necho \"$*\" >%s/asked\necho Permission denied >&2\nexit 255\n", f.root))
			_ = f.refuses(t, "", "Permission denied", "a key in your agent")
			asked, _ := os.ReadFile(f.root + "/asked")
			if got := string(asked); !strings.Contains(got, c.want) || !strings.Contains(got, "-l me") || !strings.Contains(got, "BatchMode=yes") {
				t.Errorf("ssh got %q, want %q", got, c.want)
			}
		})
	}
}

func TestADefaultConnectionThatPodmanWouldNotUseIsPassedOver(t *testing.T) {
	const far = "active_service = \"far\"\n[engine.service_destinations.far]\nuri = \"ssh://engine.invalid\"\n"
	contents := []string{"[engine]\nremote = true\n" + far + "is_machine = true\n"}
	if runtime.GOOS == "linux" {
		contents = append(contents, "[engine]\n"+far)
	}
	for _, content := range contents {
		f := withoutEngines(t)
		write(t, f.home+"/.config/containers/containers.conf", content)
		_ = f.refuses(t, "podman", "no container engine is running", "Install Podman")
	}
}

func TestARelativeSettingsFolderIsNotReadFromTheWorkspace(t *testing.T) {
	const far = "[engine]\nremote = true\nactive_service = \"far\"\n[engine.service_destinations.far]\nuri = \"ssh://engine.invalid\"\n"
	f := withoutEngines(t)
	workspace := t.TempDir()
	t.Chdir(workspace)
	write(t, workspace+"/config/containers/containers.conf", far)

	t.Setenv("XDG_CONFIG_HOME", workspace+"/config")
	_ = f.refuses(t, "podman", "ssh://engine.invalid", "podman system connection default")
	t.Setenv("XDG_CONFIG_HOME", "config")
	_ = f.refuses(t, "podman", "no container engine is running", "Install Podman")
}

func TestTheServerOfTLSIsVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(enginetest.StandIn(`{"OSType": "linux"}`))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	var connections atomic.Int32
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	address := "tcp://" + server.Listener.Addr().String()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	reaches := func(f finder) {
		t.Helper()
		before := connections.Load()
		e, err := f.open(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		defer e.Close()
		if info := e.Info(); !info.Remote || info.Native || info.Endpoint != address || info.UID == 0 {
			t.Errorf("got %+v", info)
		}
		// Over ssh, each would be a login.
		if made := connections.Load() - before; made != 1 {
			t.Errorf("it took %d connections", made)
		}
	}

	f := withoutEngines(t)
	t.Setenv("DOCKER_HOST", address)
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	_ = f.refuses(t, "", "unknown authority", "its certificate")
	write(t, f.home+"/.docker/ca.pem", authority)
	reaches(f)

	// The current folder is usually the workspace, whose authority must not count.
	t.Chdir(f.home)
	t.Setenv("DOCKER_CERT_PATH", ".docker")
	_ = f.refuses(t, "", ".docker/ca.pem is a relative path", "Mend that")

	f = withoutEngines(t)
	f.addContext(t, "far", address)
	t.Setenv("DOCKER_CONTEXT", "far")
	_ = f.refuses(t, "", "without verified TLS", "Give the context its ca")
	write(t, fmt.Sprintf("%s/.docker/contexts/tls/%x/docker/ca.pem", f.home, sha256.Sum256([]byte("far"))), authority)
	reaches(f)

	f = withoutEngines(t)
	t.Setenv("CONTAINER_CONNECTION", "far")
	write(t, f.home+"/.config/containers/podman-connections.json",
		fmt.Sprintf(`{"Connection": {"Connections": {"far": {"URI": %q, "TLSCA": %q}}}}`, address, f.home+"/ca.pem"))
	_ = f.refuses(t, "", "no such file", "Mend that")
	write(t, f.home+"/ca.pem", authority)
	reaches(f)
}
