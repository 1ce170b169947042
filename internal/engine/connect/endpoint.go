package connect

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clicontext "github.com/docker/cli/cli/context"
	"github.com/docker/cli/cli/context/store"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/registry"
	"github.com/sandbox/sandbox/internal/fault"
)

// endpoint is a socket at which an engine may listen, or the address of one on another machine.
type endpoint struct {
	engine, socket string
	remote         *url.URL
	access         access
	// origin is what the user chose it with, such as DOCKER_HOST, and undo tells how to take that choice back.
	origin, undo string
}

func (e endpoint) isSet() bool { return e.remote != nil || e.socket != "" }

// chosen returns the endpoint that the user has set for one of these engines, if any.
func chosen(names []string) (endpoint, error) {
	variables := map[string]string{engine.Docker: "DOCKER_HOST", engine.Podman: "CONTAINER_HOST", engine.Containerd: "CONTAINERD_ADDRESS"}
	connection := os.Getenv("CONTAINER_CONNECTION")
	for _, name := range names {
		// As in Podman's own client, a connection wins over CONTAINER_HOST.
		if name == engine.Podman && connection != "" {
			return podmanConnection(connection)
		}
		variable := variables[name]
		address := os.Getenv(variable)
		if address == "" {
			continue
		}
		e := endpoint{engine: name, origin: variable, undo: "unset " + variable, access: dockerVariables()}
		if name == engine.Podman {
			e.access = destination{}.access()
		}
		return e.at(address)
	}
	if slices.Contains(names, engine.Docker) {
		return dockerContext()
	}
	return endpoint{}, nil
}

// at returns e with an address, which is a socket's path, a unix:// URL or the URL of another machine.
func (e endpoint) at(address string) (endpoint, error) {
	socket := strings.TrimPrefix(address, "unix://")
	if filepath.IsAbs(socket) {
		e.socket = socket
		return e, nil
	}
	scheme, _, isURL := strings.Cut(address, "://")
	if isURL && scheme != "unix" {
		return e.atRemote(address)
	}
	return endpoint{}, fault.New(fault.Startup, fmt.Errorf("%s is not the address of a Unix socket", e.origin),
		fmt.Sprintf("Write it as unix:///absolute/path, or %s.", e.undo))
}

// dockerContext returns the endpoint of Docker's current context, unless that is the default one.
func dockerContext() (endpoint, error) {
	dir := registry.DockerConfigDir()
	if dir == "" {
		return endpoint{}, nil
	}
	name, undo := os.Getenv("DOCKER_CONTEXT"), "unset DOCKER_CONTEXT"
	if name == "" {
		// Docker, too, goes on with whatever it could read of a faulty file.
		config, _ := registry.LoadConfig(filepath.Join(dir, "config.json"))
		name, undo = config.CurrentContext, "run `docker context use default`"
	}
	if name == "" || name == "default" {
		return endpoint{}, nil
	}
	origin := fmt.Sprintf("the Docker context %q", name)
	host, access, err := readContext(dir, name)
	if err != nil {
		return endpoint{}, fault.New(fault.Startup, fmt.Errorf("read %s: %w", origin, err),
			fmt.Sprintf("Choose one from `docker context ls`, or %s.", undo))
	}
	return endpoint{engine: engine.Docker, origin: origin, undo: undo, access: access}.at(host)
}

// readContext returns the engine's address in a context, or "" if the context has none.
func readContext(configDir, name string) (string, access, error) {
	endpointType := store.EndpointTypeGetter("docker", func() any { return &clicontext.EndpointMetaBase{} })
	contexts := store.New(filepath.Join(configDir, "contexts"), store.NewConfig(nil, endpointType))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return "", access{}, err
	}
	docker, _ := metadata.Endpoints["docker"].(clicontext.EndpointMetaBase)
	a := access{howToTLS: "Give the context its ca, cert and key, and no skip-tls-verify"}
	files, err := clicontext.LoadTLSData(contexts, name, "docker")
	if files != nil && !docker.SkipTLSVerify {
		a.certificates = func() (certificates, error) {
			return certificates{authority: files.CA, certificate: files.Cert, key: files.Key}, nil
		}
	}
	return docker.Host, a, err
}

// dockerVariables returns the access that goes with DOCKER_HOST.
func dockerVariables() access {
	a := access{howToTLS: "Set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH"}
	if os.Getenv("DOCKER_TLS_VERIFY") != "" {
		dir := cmp.Or(os.Getenv("DOCKER_CERT_PATH"), registry.DockerConfigDir())
		a.certificates = certificateFiles(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), true)
	}
	return a
}

func (f finder) usualSockets(name string) []string {
	machine := func(path string) string { return filepath.Join(f.root, path) }
	home := func(path string) string { return filepath.Join(f.home, path) }
	session := cmp.Or(runtimeDir(), machine(fmt.Sprint("run/user/", os.Getuid())))
	switch {
	case name == engine.Containerd:
		return []string{machine("run/containerd/containerd.sock")}
	case name == engine.Podman && os.Getuid() == 0:
		return []string{machine("run/podman/podman.sock")}
	case name == engine.Podman:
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
