package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/sandbox/sandbox/internal/dirs"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// fit takes out of spec the limits that the daemon would refuse. Which limits hold is read from inside, and reported there.
func (d daemon) fit(spec engine.Spec) (engine.Spec, []string) {
	var warnings []string
	if !d.Seccomp {
		warnings = append(warnings, d.Info.Name+" runs containers without a seccomp filter")
	}
	var dropped []string
	if !d.Memory && spec.Memory > 0 {
		spec.Memory, dropped = 0, append(dropped, "memory")
	}
	if !d.CPU && spec.CPUs > 0 {
		spec.CPUs, dropped = 0, append(dropped, "CPU")
	}
	if !d.PIDs && spec.PIDs > 0 {
		spec.PIDs, dropped = 0, append(dropped, "process")
	}
	if len(dropped) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s cannot apply these limits here: %s", d.Info.Name, strings.Join(dropped, ", ")))
	}
	if spec.Memory > 0 && !d.Swap {
		warnings = append(warnings, d.Info.Name+" cannot keep a container out of swap here")
	}
	spec.CPUs = min(spec.CPUs, float64(d.Info.CPUs))
	spec.Mounts = engine.OuterFirst(spec.Mounts)
	return spec, warnings
}

func (e *Engine) createDocker(ctx context.Context, spec engine.Spec) (id string, warnings []string, err error) {
	image, err := e.inspected(ctx, spec.Image)
	if err != nil {
		return "", nil, err
	}
	config, host := e.daemon.configure(spec)
	// By id, so that the volumes that we cover are those of the image that runs.
	config.Image = image.ID
	if host.Tmpfs, err = coverVolumes(image.volumes, spec); err != nil {
		return "", nil, err
	}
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
func (d daemon) configure(spec engine.Spec) (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image: spec.Image, Entrypoint: spec.Command, WorkingDir: "/", Hostname: spec.Hostname, Labels: spec.Labels,
		User:        fmt.Sprintf("%d:%d", d.Info.UID, d.Info.GID),
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// Unlike the network "none" alone, this skips Docker's network set-up, which is most of a container's start.
		NetworkDisabled: true,
		AttachStdin:     true, AttachStdout: true, AttachStderr: true, OpenStdin: true, StdinOnce: true,
	}
	host := &container.HostConfig{
		AutoRemove: true, ReadonlyRootfs: true, NetworkMode: "none", IpcMode: container.IPCModePrivate, Runtime: spec.Runtime,
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "none"},
		Init:      new(false),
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
			BindOptions: &mount.BindOptions{NonRecursive: true},
		})
	}
	return config, host
}

// coverVolumes puts an empty read-only folder at each of an image's volumes. Docker cannot be told to ignore them,
// and each would be writable space that no disk limit counts.
func coverVolumes(volumes []string, spec engine.Spec) (map[string]string, error) {
	covers := map[string]string{}
	for _, volume := range volumes {
		if slices.ContainsFunc(spec.Mounts, func(m engine.Mount) bool { return m.Target == volume }) {
			continue
		}
		if i := slices.IndexFunc(spec.Mounts, func(m engine.Mount) bool { return dirs.Within(m.Target, volume) }); i >= 0 {
			return nil, fault.New(fault.Startup,
				fmt.Errorf("image %s declares the volume %s, which would cover a part of %s", spec.Image, volume, spec.Mounts[i].Target),
				"Use an image without that VOLUME line.")
		}
		covers[volume] = "ro,size=4k,mode=755"
	}
	return covers, nil
}
