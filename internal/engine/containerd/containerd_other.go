//go:build !linux

package containerd

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// Open always fails: containerd's stdio goes through named pipes, which do not cross into a VM.
func Open(context.Context, string, string) (engine.Engine, error) {
	return nil, fault.New(fault.Startup, errors.New("containerd can be used only on Linux"), "Use --engine docker or --engine podman.")
}
