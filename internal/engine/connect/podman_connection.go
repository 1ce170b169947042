package connect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/registry"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// destination is a connection that `podman system connection add` has stored.
type destination struct {
	URI      string `toml:"uri"`
	Identity string `toml:"identity"`
	TLSCA    string `toml:"tls_ca"`
	TLSCert  string `toml:"tls_cert"`
	TLSKey   string `toml:"tls_key"`
	// IsMachine says that it leads to the VM of `podman machine`, which sees our files.
	IsMachine bool `toml:"is_machine"`
}

// access has certificates only from a stored connection, since Podman has no variables for them.
func (d destination) access() access {
	a := access{
		identity: cmp.Or(d.Identity, os.Getenv("CONTAINER_SSHKEY")),
		howToTLS: "Name in CONTAINER_CONNECTION one from `podman system connection add --tls-ca FILE --tls-cert FILE --tls-key FILE`",
	}
	if d.TLSCA != "" || d.TLSCert != "" {
		a.certificates = certificateFiles(d.TLSCA, d.TLSCert, d.TLSKey, false)
	}
	return a
}

// connections is what Podman's client has stored.
type connections struct {
	// recent is from podman-connections.json, which Podman 5 writes.
	recent struct {
		Connection struct {
			Default     string
			Connections map[string]destination
		}
	}
	// older is from containers.conf, which Podman 4 writes.
	older struct {
		Engine struct {
			Remote       bool                   `toml:"remote"`
			Default      string                 `toml:"active_service"`
			Destinations map[string]destination `toml:"service_destinations"`
		} `toml:"engine"`
	}
}

func readConnections() (connections, error) {
	var c connections
	if err := readPodmanFile("PODMAN_CONNECTIONS_CONF", "podman-connections.json", json.Unmarshal, &c.recent); err != nil {
		return connections{}, err
	}
	if err := readPodmanFile("CONTAINERS_CONF", "containers.conf", toml.Unmarshal, &c.older); err != nil {
		return connections{}, err
	}
	return c, nil
}

// readPodmanFile decodes the file that a variable names, or else the one of that name in Podman's folder. A file that
// is missing sets nothing, and neither does a relative path, which would lead into the workspace.
func readPodmanFile(variable, name string, unmarshal func([]byte, any) error, into any) error {
	file := cmp.Or(os.Getenv(variable), filepath.Join(registry.PodmanConfigDir(), name))
	if !filepath.IsAbs(file) {
		return nil
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, fault.WithoutPath(err))
	}
	text, _ := textfile.Decode(data)
	if err := unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// named returns a destination with no URI if there is none of that name.
func (c connections) named(name string) destination {
	return cmp.Or(c.recent.Connection.Connections[name], c.older.Engine.Destinations[name])
}

// podmanConnection returns the endpoint of the stored connection of this name.
func podmanConnection(name string) (endpoint, error) {
	e := endpoint{engine: engine.Podman, origin: fmt.Sprintf("the Podman connection %q", name), undo: "unset CONTAINER_CONNECTION"}
	stored, err := readConnections()
	d := stored.named(name)
	if err == nil && d.URI == "" {
		err = errors.New("there is none of that name")
	}
	if err != nil {
		return endpoint{}, fault.New(fault.Startup, fmt.Errorf("read %s: %w", e.origin, err),
			fmt.Sprintf("Choose one from `podman system connection list`, or %s.", e.undo))
	}
	e.access = d.access()
	return e.at(d.URI)
}

// podmanDefault returns the endpoint of the default connection, if `podman` itself would use one that is not its own VM.
// On Linux it does so only with `remote = true`.
func podmanDefault() (endpoint, error) {
	stored, _ := readConnections() // Podman reports a faulty file when it is started.
	name := cmp.Or(stored.recent.Connection.Default, stored.older.Engine.Default)
	d := stored.named(name)
	usesConnections := runtime.GOOS != "linux" || stored.older.Engine.Remote
	if !usesConnections || d.URI == "" || d.IsMachine {
		return endpoint{}, nil
	}
	e := endpoint{
		engine: engine.Podman, access: d.access(),
		origin: fmt.Sprintf("Podman's default connection %q", name), undo: "choose another with `podman system connection default`",
	}
	return e.at(d.URI)
}
