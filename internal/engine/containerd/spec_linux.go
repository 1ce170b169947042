package containerd

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/containerd/containerd/api/types/runc/options"
	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/contrib/seccomp"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/containerd/v2/pkg/oci"
	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/sandbox/sandbox/internal/engine"
)

// configure holds every default of engine.Spec. It starts from containerd's own spec, which has private
// namespaces, masked kernel paths and no access to devices. The runtime brings loopback up.
func (d *daemon) configure(spec engine.Spec, imageEnv []string) oci.SpecOpts {
	return func(_ context.Context, _ oci.Client, _ *containers.Container, s *oci.Spec) error {
		s.Hostname = spec.Hostname
		s.Root.Readonly = true
		user := spec.RunsAs(d.info)
		s.Process = &specs.Process{
			Args: spec.Command, Env: imageEnv, Cwd: "/",
			User:            specs.User{UID: uint32(user.UID), GID: uint32(user.GID)},
			Capabilities:    &specs.LinuxCapabilities{},
			NoNewPrivileges: true,
			Rlimits:         engine.OCIRlimits(),
		}
		s.Linux.Sysctl = engine.Sysctls()
		// The profile depends on the capabilities, so it comes after them.
		s.Linux.Seccomp = seccomp.DefaultProfile(s)

		cgroupV2 := exists("/sys/fs/cgroup/cgroup.controllers")
		if cgroupV2 {
			s.Linux.Namespaces = append(s.Linux.Namespaces, specs.LinuxNamespace{Type: specs.CgroupNamespace})
		}
		countsSwap := cgroupV2 || exists("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes")
		limits := engine.OCIResources(spec, countsSwap)
		limits.Devices = s.Linux.Resources.Devices
		s.Linux.Resources = limits

		s.Mounts = slices.DeleteFunc(s.Mounts, func(m specs.Mount) bool { return m.Destination == "/run" || m.Destination == "/dev/shm" })
		s.Mounts = append(s.Mounts, engine.OCISharedMemory(spec))
		// The guest reads its limits here.
		s.Mounts = append(s.Mounts, specs.Mount{
			Type: "cgroup", Source: "cgroup", Destination: "/sys/fs/cgroup", Options: []string{"ro", "nosuid", "noexec", "nodev"},
		})
		s.Mounts = append(s.Mounts, engine.OCIScratch(spec, user.OwnerOptions()...)...)
		s.Mounts = append(s.Mounts, engine.OCIMounts(spec.Mounts)...)
		return nil
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// withRuntime picks the shim for a runtime's short name. A shim's full name stands for itself.
func withRuntime(name string) client.NewContainerOpts {
	switch {
	case name == "" || name == "runc":
		return client.WithRuntime(defaults.DefaultRuntime, nil)
	case name == "crun":
		return client.WithRuntime(defaults.DefaultRuntime, &options.Options{BinaryName: name})
	case name == "runsc":
		return client.WithRuntime("io.containerd.runsc.v1", nil)
	case strings.HasPrefix(name, "io.containerd."):
		return client.WithRuntime(name, nil)
	}
	return client.WithRuntime("io.containerd."+name+".v2", nil)
}

// withSnapshotKey names a snapshot that need not exist yet.
func withSnapshotKey(snapshotter, key string) client.NewContainerOpts {
	return func(_ context.Context, _ *client.Client, c *containers.Container) error {
		c.Snapshotter, c.SnapshotKey = snapshotter, key
		return nil
	}
}
