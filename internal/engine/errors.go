package engine

import (
	"errors"
	"fmt"

	"github.com/sandbox/sandbox/internal/fault"
)

// NoImage is the error for an image that an engine does not hold.
func NoImage(engine, ref string) error {
	return fault.New(fault.Startup, fmt.Errorf("%s has %w: %s", engine, ErrNoImage, ref),
		"Pull or build it, or choose another with --image; `sandbox image list` shows what is here.")
}

// NoRuntime is the error for an OCI runtime that an engine does not know. fix says how to register one with it.
func NoRuntime(engine, runtime, fix string) error {
	return fault.New(fault.Startup, fmt.Errorf("%s has no runtime named %q", engine, runtime),
		fix+" Or take `runtime` out of the profile.")
}

// ErrNoImage says that the engine does not hold an image. Start wraps it too.
var ErrNoImage = errors.New("no such image")
