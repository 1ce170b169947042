package engine

import (
	"fmt"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// OCIMounts spells mounts as an OCI runtime takes them, outer ones first.
func OCIMounts(mounts []Mount) []specs.Mount {
	var binds []specs.Mount
	for _, m := range OuterFirst(mounts) {
		access := "ro"
		if m.Writable {
			access = "rw"
		}
		binds = append(binds, specs.Mount{
			Type: "bind", Source: m.Source, Destination: m.Target, Options: []string{"bind", "rprivate", access},
		})
	}
	return binds
}

// OwnerOptions give a tmpfs to the user.
func (u User) OwnerOptions() []string {
	return []string{fmt.Sprint("uid=", u.UID), fmt.Sprint("gid=", u.GID)}
}

// OCIScratch spells a spec's scratch folders as an OCI runtime takes them, each with these further options.
func OCIScratch(spec Spec, more ...string) []specs.Mount {
	options := []string{"rw", "nosuid", "nodev", "exec", "mode=755"}
	if spec.ScratchSize > 0 {
		options = append(options, fmt.Sprint("size=", spec.ScratchSize))
	}
	var mounts []specs.Mount
	for _, folder := range spec.Scratch {
		mounts = append(mounts, OCITmpfs(folder, slices.Concat(options, more)...))
	}
	return mounts
}

// OCISharedMemory spells a spec's /dev/shm as an OCI runtime takes it, with these further options.
func OCISharedMemory(spec Spec, more ...string) specs.Mount {
	options := []string{"nosuid", "noexec", "nodev", "mode=1777", fmt.Sprint("size=", spec.SharedMemory())}
	return OCITmpfs("/dev/shm", append(options, more...)...)
}

// OCITmpfs spells a folder in memory as an OCI runtime takes it.
func OCITmpfs(target string, options ...string) specs.Mount {
	return specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: target, Options: options}
}

// Sysctls let any process listen on any port of the container's own network, as the guest does for DNS. Docker sets
// this by itself.
func Sysctls() map[string]string {
	return map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}
}

// OCIResources spells a spec's limits as an OCI runtime takes them. swap says that the kernel accounts for swap.
func OCIResources(spec Spec, swap bool) *specs.LinuxResources {
	var limits specs.LinuxResources
	if spec.Memory > 0 {
		limits.Memory = &specs.LinuxMemory{Limit: &spec.Memory}
		if swap {
			limits.Memory.Swap = &spec.Memory // Memory and swap together.
		}
	}
	if spec.CPUs > 0 {
		const period = 100_000 // microseconds
		limits.CPU = &specs.LinuxCPU{Period: new(uint64(period)), Quota: new(int64(spec.CPUs * period))}
	}
	if spec.PIDs > 0 {
		limits.Pids = &specs.LinuxPids{Limit: &spec.PIDs}
	}
	return &limits
}

// OCIRlimits gives a container as many files and processes as the user may have on this machine.
func OCIRlimits() []specs.POSIXRlimit {
	const plenty = 1 << 20
	// Podman lowers its own limit to the number of process ids, and may not be able to raise it again.
	pids := uint64(plenty)
	if text, err := os.ReadFile("/proc/sys/kernel/pid_max"); err == nil {
		_, _ = fmt.Sscan(string(text), &pids)
	}
	return []specs.POSIXRlimit{
		ownRlimit("RLIMIT_NOFILE", unix.RLIMIT_NOFILE, plenty),
		ownRlimit("RLIMIT_NPROC", unix.RLIMIT_NPROC, min(pids, plenty)),
	}
}

// ownRlimit returns this process's hard limit on a resource, or most if that is lower.
func ownRlimit(name string, resource int, most uint64) specs.POSIXRlimit {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err == nil {
		most = min(most, limit.Max)
	}
	return specs.POSIXRlimit{Type: name, Soft: most, Hard: most}
}
