package docker

import (
	"context"
	"fmt"
	"io"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	dockerregistry "github.com/docker/docker/api/types/registry"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/registry"
	"github.com/sandbox/sandbox/internal/fault"
)

// Image implements engine.Images.
func (e *Engine) Image(ctx context.Context, ref string) (engine.Image, error) {
	if err := engine.CheckRef(ref); err != nil {
		return engine.Image{}, err
	}
	answer, err := e.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		return engine.Image{}, engine.NoImage(e.name(), ref)
	}
	if err != nil {
		return engine.Image{}, fault.Default(fault.Startup, fmt.Errorf("look up image %s: %w", ref, err))
	}
	created, _ := time.Parse(time.RFC3339Nano, answer.Created) // An image need not have a date.
	found := engine.Image{Ref: ref, ID: answer.ID, Size: answer.Size, Created: created}
	if answer.Config != nil {
		found.Defaults = registry.DefaultsOf(answer.Config.ImageConfig)
	}
	e.lastImage.Store(&found)
	return found, nil
}

// cachedImage is Image, without a request if ref is the id of the last one. A name may have moved to another image since.
func (e *Engine) cachedImage(ctx context.Context, ref string) (engine.Image, error) {
	if last := e.lastImage.Load(); last != nil && last.ID == ref {
		return *last, nil
	}
	return e.Image(ctx, ref)
}

// ListImages implements engine.Images.
func (e *Engine) ListImages(ctx context.Context) ([]engine.Image, error) {
	list, err := e.api.ImageList(ctx, image.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %s's images: %w", e.name(), err)
	}
	var images []engine.Image
	for _, found := range list {
		for _, tag := range found.RepoTags {
			if tag != "<none>:<none>" {
				images = append(images, engine.Image{Ref: engine.ShortRef(tag), ID: found.ID, Size: found.Size, Created: time.Unix(found.Created, 0)})
			}
		}
	}
	return images, nil
}

// Pull implements engine.Images.
func (e *Engine) Pull(ctx context.Context, ref string, progress io.Writer) error {
	pull, err := registry.Prepare(ctx, ref, progress)
	if err != nil {
		return err
	}
	var options image.PullOptions
	if pull.Login != (registry.Login{}) {
		options.RegistryAuth, err = dockerregistry.EncodeAuthConfig(authConfig(pull.Host, pull.Login))
		if err != nil {
			return err
		}
	}
	stream, err := e.api.ImagePull(ctx, pull.Ref, options)
	if err == nil {
		err = follow(stream, progress)
	}
	return pull.Explain(ctx, e.name(), err)
}

func authConfig(server string, login registry.Login) dockerregistry.AuthConfig {
	return dockerregistry.AuthConfig{ServerAddress: server, Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken}
}

// Build implements engine.Images.
func (e *Engine) Build(ctx context.Context, b engine.Build, progress io.Writer) error {
	options := build.ImageBuildOptions{
		Tags: []string{engine.FullRef(b.Tag)}, Dockerfile: b.Dockerfile, Target: b.Target, BuildArgs: map[string]*string{},
		Remove: true, ForceRemove: true, Version: build.BuilderV1,
	}
	options.AuthConfigs = map[string]dockerregistry.AuthConfig{}
	for server, login := range registry.All(ctx) {
		options.AuthConfigs[server] = authConfig(server, login)
	}
	for name, value := range b.Args {
		options.BuildArgs[name] = &value
	}
	if b.HostNetwork {
		options.NetworkMode = "host"
	} else if e.BuildsOnHostNetwork(ctx) {
		options.NetworkMode = "host"
		if progress != nil {
			fmt.Fprintln(progress, "docker has no bridge network, so the build runs on the host's")
		}
	}
	answer, err := e.api.ImageBuild(ctx, b.Context, options)
	if err == nil {
		err = follow(answer.Body, progress)
	}
	if err != nil {
		return fault.Default(fault.Startup, fmt.Errorf("build image %s: %w", b.Tag, err))
	}
	return nil
}

// BuildsOnHostNetwork implements engine.Images.
func (e *Engine) BuildsOnHostNetwork(ctx context.Context) bool {
	if e.podman() {
		return false
	}
	_, err := e.api.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{})
	return cerrdefs.IsNotFound(err)
}

// Import implements engine.Images.
func (e *Engine) Import(ctx context.Context, ref string, rootfs io.Reader) error {
	stream, err := e.api.ImageImport(ctx, image.ImportSource{Source: rootfs, SourceName: "-"}, engine.FullRef(ref), image.ImportOptions{})
	if err == nil {
		err = follow(stream, io.Discard)
	}
	if err != nil {
		return fault.Default(fault.Startup, fmt.Errorf("import image %s: %w", ref, err))
	}
	return nil
}
