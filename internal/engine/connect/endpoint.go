package connect

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/engine/registry"
	"github.com/sandbox/sandbox/internal/fault"
)

// endpoint is a socket at which an engine may listen.
type endpoint struct {
	engine, socket string
	// origin is what the user chose it with, and undo how to take that back.
	origin, undo string
	// program is the daemon's executable, if we started it.
	program string
}

// chosen returns the endpoint that the user has set for one of these engines, if any.
func chosen(names []string) (endpoint, error) {
	variables := map[string]string{"docker": "DOCKER_HOST", "podman": "CONTAINER_HOST", "containerd": "CONTAINERD_ADDRESS"}
	for _, name := range names {
		if variable := variables[name]; os.Getenv(variable) != "" {
			return endpoint{engine: name, origin: variable, undo: "unset " + variable}.at(os.Getenv(variable))
		}
	}
	if slices.Contains(names, "docker") {
		return dockerContext()
	}
	return endpoint{}, nil
}

func (e endpoint) at(address string) (endpoint, error) {
	e.socket = strings.TrimPrefix(address, "unix://")
	if filepath.IsAbs(e.socket) {
		return e, nil
	}
	// The rest of a remote address may hold a password.
	if scheme, _, ok := strings.Cut(address, "://"); ok && scheme != "unix" {
		return endpoint{}, fault.New(fault.Startup,
			fmt.Errorf("%s names a remote engine (%s://), which cannot mount this machine's folders", e.origin, scheme),
			fmt.Sprintf("Only an engine behind a local Unix socket works: %s, or run sandbox on the engine's machine.", e.undo))
	}
	return endpoint{}, fault.New(fault.Startup, fmt.Errorf("%s is not the address of a Unix socket", e.origin),
		fmt.Sprintf("Write it as unix:///absolute/path, or %s.", e.undo))
}

func dockerContext() (endpoint, error) {
	dir := registry.DockerConfigDir()
	if dir == "" {
		return endpoint{}, nil
	}
	name, undo := os.Getenv("DOCKER_CONTEXT"), "unset DOCKER_CONTEXT"
	if name == "" {
		var config struct{ CurrentContext string }
		_ = readJSON(filepath.Join(dir, "config.json"), &config) // Docker, too, goes on without a file that it cannot read.
		name, undo = config.CurrentContext, "run `docker context use default`"
	}
	if name == "" || name == "default" {
		return endpoint{}, nil
	}
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	origin := fmt.Sprintf("the Docker context %q", name)
	if err := readJSON(filepath.Join(dir, "contexts/meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))), "meta.json"), &meta); err != nil {
		return endpoint{}, fault.New(fault.Startup, fmt.Errorf("read %s: %w", origin, err),
			fmt.Sprintf("Choose one from `docker context ls`, or %s.", undo))
	}
	return endpoint{engine: "docker", origin: origin, undo: undo}.at(meta.Endpoints.Docker.Host)
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into)
}

func (f finder) usualSockets(name string) []string {
	machine := func(path string) string { return filepath.Join(f.root, path) }
	home := func(path string) string { return filepath.Join(f.home, path) }
	session := cmp.Or(runtimeDir(), machine(fmt.Sprint("run/user/", os.Getuid())))
	switch {
	case name == "containerd":
		return []string{machine("run/containerd/containerd.sock")}
	case name == "podman" && os.Getuid() == 0:
		return []string{machine("run/podman/podman.sock")}
	case name == "podman":
		return []string{filepath.Join(session, "podman/podman.sock")}
	}
	return []string{
		machine("var/run/docker.sock"),
		filepath.Join(session, "docker.sock"), // Rootless Docker
		home(".docker/run/docker.sock"),       // Docker Desktop for macOS
		home(".docker/desktop/docker.sock"),   // Docker Desktop for Linux
		home(".orbstack/run/docker.sock"),
		home(".colima/default/docker.sock"),
		home(".config/colima/default/docker.sock"),
		home(".colima/docker.sock"),
		home(".rd/docker.sock"), // Rancher Desktop
		home(".lima/docker/sock/docker.sock"),
	}
}

func runtimeDir() string {
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		return dir
	}
	return ""
}
