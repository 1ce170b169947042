package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/containerd/v2/core/remotes"
	"github.com/containerd/containerd/v2/core/remotes/docker"
	"github.com/containerd/containerd/v2/core/remotes/docker/config"
	"github.com/containerd/log"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sirupsen/logrus"

	"github.com/sandbox/sandbox/internal/engine"
)

// WithoutLog keeps containerd's libraries from logging to the user's terminal.
func WithoutLog(ctx context.Context) context.Context {
	return log.WithLogger(ctx, logrus.NewEntry(&logrus.Logger{Out: io.Discard}))
}

// Resolver returns a client of the image's registry, with the user's login.
func (p Pull) Resolver(ctx context.Context) remotes.Resolver {
	hosts := config.ConfigureHosts(ctx, config.HostOptions{
		HostDir: config.HostDirFromRoot("/etc/containerd/certs.d"),
		Credentials: func(host string) (string, string, error) {
			// A mirror, or a host that a manifest points to, does not get the registry's login.
			own, _ := docker.DefaultHost(p.Host)
			if host != own {
				return "", "", nil
			}
			if p.Login.IdentityToken != "" {
				return "", p.Login.IdentityToken, nil
			}
			return p.Login.Username, p.Login.Password, nil
		},
	})
	return docker.NewResolver(docker.ResolverOptions{Hosts: hosts})
}

// Defaults asks an image's registry how the image wants to be run. It fetches no layer.
func Defaults(ctx context.Context, ref, arch string) (engine.Defaults, error) {
	pull, err := Prepare(ctx, ref, nil)
	if err != nil {
		return engine.Defaults{}, err
	}
	limited, cancel := context.WithTimeout(WithoutLog(ctx), time.Minute)
	defer cancel()
	image, err := pull.describe(limited, arch)
	return DefaultsOf(image.Config), pull.Explain(ctx, engine.Docker, err)
}

// DefaultsOf picks the defaults from an image's configuration.
func DefaultsOf(config ocispec.ImageConfig) engine.Defaults {
	defaults := engine.Defaults{Entrypoint: config.Entrypoint, Command: config.Cmd, WorkingDir: config.WorkingDir}
	for volume := range config.Volumes {
		defaults.Volumes = append(defaults.Volumes, path.Join("/", volume))
	}
	return defaults
}

// describe fetches the configuration of the image for an architecture.
func (p Pull) describe(ctx context.Context, arch string) (image ocispec.Image, err error) {
	resolver := p.Resolver(ctx)
	name, top, err := resolver.Resolve(ctx, p.Ref)
	if err != nil {
		return image, err
	}
	fetcher, err := resolver.Fetcher(ctx, name)
	if err != nil {
		return image, err
	}
	if images.IsIndexType(top.MediaType) {
		index, err := fetch[ocispec.Index](ctx, fetcher, top)
		if err != nil {
			return image, err
		}
		i := slices.IndexFunc(index.Manifests, func(m ocispec.Descriptor) bool {
			return m.Platform != nil && m.Platform.OS == "linux" && m.Platform.Architecture == arch
		})
		if i < 0 {
			return image, fmt.Errorf("a version for linux/%s was not found", arch)
		}
		top = index.Manifests[i]
	}
	manifest, err := fetch[ocispec.Manifest](ctx, fetcher, top)
	if err != nil {
		return image, err
	}
	return fetch[ocispec.Image](ctx, fetcher, manifest.Config)
}

func fetch[T any](ctx context.Context, fetcher remotes.Fetcher, part ocispec.Descriptor) (decoded T, err error) {
	const largest = 4 << 20
	part.URLs = nil // An image does not choose where this machine connects to.
	body, err := fetcher.Fetch(ctx, part)
	if err != nil {
		return decoded, err
	}
	defer body.Close()
	err = json.NewDecoder(io.LimitReader(body, largest)).Decode(&decoded)
	return decoded, err
}
