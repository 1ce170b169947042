// Package connect finds a container engine on the host.
package connect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/dirs"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/docker"
	"github.com/sandbox/sandbox/internal/fault"
)

// Open connects to the engine of that name, or to the first that answers if name is empty.
func Open(ctx context.Context, name string) (engine.Engine, error) {
	if name != "" && name != "docker" {
		return nil, fault.New(fault.Usage, fmt.Errorf("unknown engine %q", name), "Choose docker.")
	}
	socket := "/var/run/docker.sock"
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		socket = strings.TrimPrefix(host, "unix://")
	}
	own, err := dirs.Find()
	if err != nil {
		return nil, err
	}
	e, err := docker.Open(ctx, socket, filepath.Join(own.Cache, "engines"))
	if err != nil {
		return nil, fault.New(fault.Startup, fmt.Errorf("no container engine answers: %w", err), "Install and start Docker or Podman.")
	}
	return e, nil
}
