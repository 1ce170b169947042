package images

import (
	"context"
	"fmt"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// named returns the image that the user has named, and pulls it if the engine lacks it.
func (r Request) named(ctx context.Context, e engine.Images, ref string) (Image, error) {
	parsed, err := reference.ParseAnyReference(ref)
	if err != nil {
		return Image{}, fault.New(fault.Usage, fmt.Errorf("image %q: %w", ref, err), "Name an image such as node:22, or host, or auto.")
	}
	return r.once(ctx, e, ref, ref, func() error {
		// An id names no registry, and localhost without a port is how engines spell an image that was built here.
		if _, ok := parsed.(reference.Named); !ok || strings.HasPrefix(ref, "localhost/") {
			return fault.New(fault.Startup, fmt.Errorf("image %s: %w", ref, engine.ErrNoImage),
				"Build or load it first. `sandbox image list` shows the images that the engine holds.")
		}
		fmt.Fprintf(r.Progress, "Pulling %s.\n", ref)
		return e.Pull(ctx, ref, r.Progress)
	})
}
