package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

func (e *Engine) createDocker(ctx context.Context, spec plan) (id string, warnings []string, err error) {
	image, err := e.cachedImage(ctx, spec.Image)
	if err != nil {
		return "", nil, err
	}
	if err := spec.coverVolumes(image.Defaults.Volumes); err != nil {
		return "", nil, err
	}
	config, host := e.daemon.configure(spec)
	// By id, so that the volumes that we cover are those of the image that runs.
	config.Image = image.ID
	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, "")
	switch {
	case cerrdefs.IsNotFound(err):
		return "", nil, engine.NoImage(e.name(), spec.Image)
	case err != nil && spec.Runtime != "" && e.lacksRuntime(ctx, spec.Runtime):
		return "", nil, engine.NoRuntime(e.name(), spec.Runtime, "Install it, add it under \"runtimes\" in /etc/docker/daemon.json "+
			"(for gVisor: `sudo runsc install -- --network=none`) and reload Docker.")
	}
	return created.ID, created.Warnings, err
}

func (e *Engine) lacksRuntime(ctx context.Context, name string) bool {
	info, err := e.api.Info(ctx)
	_, known := info.Runtimes[name]
	return err == nil && !known
}

// configure holds every default of engine.Spec, for Docker.
func (d daemon) configure(spec plan) (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image: spec.Image, Entrypoint: spec.Command, WorkingDir: "/", Hostname: spec.Hostname, Labels: spec.Labels,
		User:        spec.RunsAs(d.Info).String(),
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// The guest ignores SIGTERM, and a daemon that shuts down would wait for it.
		StopSignal: "SIGKILL",
		// Unlike the network "none" alone, this skips Docker's network set-up, which is most of a container's start.
		NetworkDisabled: true,
		AttachStdin:     true, AttachStdout: true, AttachStderr: true, OpenStdin: true, StdinOnce: true,
	}
	host := &container.HostConfig{
		AutoRemove: true, ReadonlyRootfs: true, NetworkMode: "none", IpcMode: container.IPCModePrivate, Runtime: spec.Runtime,
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "none"},
		Init:      new(false),
		ShmSize:   spec.SharedMemory(),
		Resources: container.Resources{Memory: spec.Memory, NanoCPUs: int64(spec.CPUs * 1e9)},
	}
	if d.Swap {
		host.MemorySwap = spec.Memory
	}
	if spec.PIDs > 0 {
		host.PidsLimit = &spec.PIDs
	}
	if d.SELinux {
		// The only other way to let a container read the user's files is to relabel them.
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	if d.Remapped {
		host.UsernsMode = "host"
	}
	for _, m := range spec.Mounts {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: !m.Writable,
			BindOptions: &mount.BindOptions{NonRecursive: !slices.Contains(spec.recursive, m.Target)},
		})
	}
	if spec.volume != "" {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: spec.volume, Target: volumeTarget, ReadOnly: true, VolumeOptions: &mount.VolumeOptions{NoCopy: true},
		})
	}
	host.Tmpfs = map[string]string{}
	for _, blank := range spec.blanks {
		host.Tmpfs[blank] = "ro,size=4k,mode=755"
	}
	for _, scratch := range engine.OCIScratch(spec.Spec, spec.RunsAs(d.Info).OwnerOptions()...) {
		host.Tmpfs[scratch.Destination] = strings.Join(scratch.Options, ",")
	}
	return config, host
}

// coverVolumes puts an empty read-only folder at each of an image's volumes. Docker cannot be told to ignore them,
// and each would be writable space that no disk limit counts.
func (p *plan) coverVolumes(volumes []string) error {
	for _, volume := range volumes {
		isMounted := slices.ContainsFunc(p.Mounts, func(m engine.Mount) bool { return m.Target == volume })
		if isMounted || slices.Contains(p.Scratch, volume) {
			continue
		}
		for _, m := range p.Mounts {
			if dirs.Within(m.Target, volume) {
				return fault.New(fault.Startup,
					fmt.Errorf("image %s declares the volume %s, which would cover a part of %s", p.Image, volume, m.Target),
					"Use an image without that VOLUME line.")
			}
		}
		p.blanks = append(p.blanks, volume)
	}
	return nil
}
