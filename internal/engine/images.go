package engine

import (
	"context"
	"io"
	"time"
)

// Images is an engine's store of images. What is written to progress is escaped already.
type Images interface {
	// Image looks ref up without pulling it.
	Image(ctx context.Context, ref string) (Image, error)
	// ListImages returns one entry for each tag that the engine holds.
	ListImages(ctx context.Context) ([]Image, error)
	// Pull fetches ref with the user's registry credentials.
	Pull(ctx context.Context, ref string, progress io.Writer) error
	// Build runs a Dockerfile in classic syntax. An engine that cannot build says so, and what to do instead.
	Build(ctx context.Context, build Build, progress io.Writer) error
	// BuildsOnHostNetwork reports whether every build runs on the host's network, because the engine has no other.
	BuildsOnHostNetwork(ctx context.Context) bool
	// Import makes an image of one layer, named ref, from a tar archive of its files.
	Import(ctx context.Context, ref string, rootfs io.Reader) error
}

// Image is an image that an engine holds.
type Image struct {
	Ref     string
	ID      string
	Size    int64
	Created time.Time
	// Defaults is set by Image, and not by ListImages.
	Defaults Defaults
}

// Defaults is how an image asks to be run. Start applies none of it.
type Defaults struct {
	Entrypoint, Command []string
	WorkingDir          string
	// Volumes are clean, absolute paths.
	Volumes []string
}

// Build is a request to build an image.
type Build struct {
	Tag string
	// Context is a tar archive, and Dockerfile a path in it.
	Context    io.Reader
	Dockerfile string
	Args       map[string]string
	// Target is the stage to stop at, if not the last.
	Target string
	// HostNetwork runs the build's commands on the host's network, for an engine that has no bridge.
	HostNetwork bool
}
