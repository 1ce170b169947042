package images

import (
	"context"
	"fmt"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// named returns the image ref, and pulls it if the engine lacks it.
func (r Request) named(ctx context.Context, e engine.Images, ref string) (Image, error) {
	return r.ensure(ctx, e, ref, ref, func() error {
		if !pullable(ref) {
			return fault.New(fault.Startup, fmt.Errorf("image %s: %w", ref, engine.ErrNoImage),
				"Build or load it first. `sandbox image list` shows the images that the engine holds.")
		}
		r.say("Pulling %s.", ref)
		return e.Pull(ctx, ref, r.Progress)
	})
}

// pullable is false for an id, and for localhost without a port, which is how engines spell an image that was built here.
func pullable(ref string) bool {
	parsed, _ := reference.ParseAnyReference(ref) // nil is not Named
	_, named := parsed.(reference.Named)
	return named && !strings.HasPrefix(ref, "localhost/")
}
