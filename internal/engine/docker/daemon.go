package docker

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// daemon is what we need to know of the other end. It is asked for on every connection and never cached, because
// it decides which limits and guards a container gets.
type daemon struct {
	Info engine.Info
	// Remapped says that the daemon shifts user ids, which would make the user's files foreign.
	Remapped bool
	// SELinux and Seccomp say that it applies them to containers.
	SELinux, Seccomp bool
	// These say which limits it can apply.
	Memory, Swap, CPU, PIDs bool
}

func (e *Engine) describe(ctx context.Context, socket string) (err error) {
	if e.answersAsPodman(ctx) {
		e.daemon, err = e.describePodman(ctx)
	} else {
		e.daemon, err = e.describeDocker(ctx, socket, os.Getuid(), os.Getgid())
	}
	if err != nil {
		return err
	}
	e.daemon.Info.Endpoint = "unix://" + socket
	return nil
}

func (e *Engine) describeDocker(ctx context.Context, socket string, uid, gid int) (daemon, error) {
	info, err := e.api.Info(ctx)
	if err != nil {
		return daemon{}, err
	}
	if info.OSType != "linux" {
		return daemon{}, fault.New(fault.Startup, fmt.Errorf("the engine at %s runs %s containers", socket, info.OSType),
			"Switch it to Linux containers.")
	}
	// A security option reads as in "name=seccomp,profile=builtin".
	option := func(name string) bool {
		return slices.ContainsFunc(info.SecurityOptions, func(o string) bool {
			return strings.HasPrefix(o+",", "name="+name+",") && !strings.Contains(o, "profile=unconfined")
		})
	}
	hasCgroups := info.CgroupDriver != "none"
	d := daemon{
		Info: engine.Info{
			Name: engine.Docker, Version: info.ServerVersion, Arch: goArch(info.Architecture), CPUs: info.NCPU,
			Rootless: option("rootless"), UID: uid, GID: gid,
			Native: info.OperatingSystem != "Docker Desktop" && native(info.KernelVersion, info.Name),
			Snap:   strings.HasPrefix(info.DockerRootDir, "/var/snap/"),
		},
		Remapped: option("userns"), SELinux: option("selinux"), Seccomp: option("seccomp"),
		Memory: hasCgroups && info.MemoryLimit, Swap: hasCgroups && info.SwapLimit,
		CPU: hasCgroups && info.CPUCfsQuota, PIDs: hasCgroups && info.PidsLimit,
	}
	// Rootless Docker and Docker Desktop for Linux show the user's files as root's.
	if d.Info.Rootless || strings.HasSuffix(socket, "/.docker/desktop/docker.sock") {
		d.Info.UID, d.Info.GID = 0, 0
	}
	return d, nil
}

// native reports whether a daemon has our own kernel and host name. That is false for a VM, and for a socket that was
// handed into the container that we run in.
func native(kernel, hostname string) bool {
	var self unix.Utsname
	return runtime.GOOS == "linux" && unix.Uname(&self) == nil &&
		kernel == unix.ByteSliceToString(self.Release[:]) && hostname == unix.ByteSliceToString(self.Nodename[:])
}

func goArch(machine string) string {
	switch machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return machine
}
