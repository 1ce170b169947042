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

	"github.com/sandbox/sandbox/internal/fault"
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

func readConnections() (c connections, err error) {
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "containers")
	for file, decode := range map[string]func([]byte) error{
		cmp.Or(os.Getenv("PODMAN_CONNECTIONS_CONF"), filepath.Join(dir, "podman-connections.json")): func(data []byte) error { return json.Unmarshal(data, &c.recent) },
		cmp.Or(os.Getenv("CONTAINERS_CONF"), filepath.Join(dir, "containers.conf")):                 func(data []byte) error { return toml.Unmarshal(data, &c.older) },
	} {
		data, err := os.ReadFile(file)
		if err == nil {
			err = decode(data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return connections{}, fmt.Errorf("%s: %w", file, fault.WithoutPath(err))
		}
	}
	return c, nil
}

// named returns a destination with no URI if there is none of that name.
func (c connections) named(name string) destination {
	return cmp.Or(c.recent.Connection.Connections[name], c.older.Engine.Destinations[name])
}

// podmanConnection returns the endpoint of the stored connection of this name.
func podmanConnection(name string) (endpoint, error) {
	e := endpoint{engine: "podman", origin: fmt.Sprintf("the Podman connection %q", name), undo: "unset CONTAINER_CONNECTION"}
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
	if d.URI == "" || d.IsMachine || runtime.GOOS == "linux" && !stored.older.Engine.Remote {
		return endpoint{}, nil
	}
	e := endpoint{
		engine: "podman", access: d.access(),
		origin: fmt.Sprintf("Podman's default connection %q", name), undo: "choose another with `podman system connection default`",
	}
	return e.at(d.URI)
}
