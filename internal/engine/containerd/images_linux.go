package containerd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/images"
	"github.com/docker/go-units"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/registry"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

// find takes a name, or an id, which here is the digest of a manifest or an index.
func (d *daemon) find(ctx context.Context, ref string) (client.Image, error) {
	if err := engine.CheckRef(ref); err != nil {
		return nil, err
	}
	found, err := d.api.ListImages(ctx,
		fmt.Sprintf("name==%q", engine.FullRef(ref)), fmt.Sprintf("name==%q", ref), fmt.Sprintf("target.digest==%q", ref))
	if err != nil {
		return nil, fault.Default(fault.Startup, fmt.Errorf("look up image %s: %w", ref, err))
	}
	if len(found) == 0 {
		return nil, engine.NoImage(engine.Containerd, ref)
	}
	return found[0], nil
}

func describe(ctx context.Context, ref string, image client.Image) engine.Image {
	size, _ := image.Size(ctx) // An image for another platform has none.
	return engine.Image{Ref: ref, ID: image.Target().Digest.String(), Size: size, Created: image.Metadata().UpdatedAt}
}

func (d *daemon) Image(ctx context.Context, ref string) (engine.Image, error) {
	ctx = d.scope(ctx)
	image, err := d.find(ctx, ref)
	if err != nil {
		return engine.Image{}, err
	}
	found := describe(ctx, ref, image)
	// An image for another platform has no configuration, and fails when it is started.
	if spec, err := image.Spec(ctx); err == nil {
		found.Defaults = registry.DefaultsOf(spec.Config)
	}
	return found, nil
}

func (d *daemon) ListImages(ctx context.Context) ([]engine.Image, error) {
	ctx = d.scope(ctx)
	found, err := d.api.ListImages(ctx)
	if err != nil {
		return nil, fmt.Errorf("list containerd's images: %w", err)
	}
	list := make([]engine.Image, len(found))
	for i, image := range found {
		list[i] = describe(ctx, engine.ShortRef(image.Name()), image)
	}
	return list, nil
}

func (d *daemon) Pull(ctx context.Context, ref string, progress io.Writer) error {
	ctx = d.scope(ctx)
	pull, err := registry.Prepare(ctx, ref, progress)
	if err != nil {
		return err
	}
	if progress == nil {
		progress = io.Discard
	}
	fmt.Fprintln(progress, "Pulling", pull.Ref)
	var mu sync.Mutex
	announce := images.HandlerFunc(func(_ context.Context, part ocispec.Descriptor) ([]ocispec.Descriptor, error) {
		if images.IsLayerType(part.MediaType) {
			mu.Lock()
			defer mu.Unlock()
			shortDigest := fmt.Sprintf("%.19s", part.Digest) // "sha256:" and twelve digits
			fmt.Fprintf(progress, "%s: Downloading %s\n", termtext.Line(shortDigest), units.HumanSize(float64(part.Size)))
		}
		return nil, nil
	})
	_, err = d.api.Pull(ctx, pull.Ref, client.WithResolver(pull.Resolver(ctx)),
		client.WithImageHandler(announce), client.WithPullUnpack, client.WithPullSnapshotter(d.snapshotter))
	return pull.Explain(ctx, engine.Containerd, err)
}

func (d *daemon) Build(_ context.Context, build engine.Build, _ io.Writer) error {
	return fault.New(fault.Startup, fmt.Errorf("containerd cannot build image %s: %w", build.Tag, errors.ErrUnsupported),
		fmt.Sprintf("Use --image host or an image from a registry; or build it with Docker, and run `docker save %s | sudo ctr -n %s images import -`.",
			build.Tag, d.namespace))
}

func (d *daemon) BuildsOnHostNetwork(context.Context) bool { return false }
