package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// daemon is what we need to know of the other end. To answer, a daemon runs several programs for their versions,
// which would be a large part of our start-up, so the answer is kept on disk.
type daemon struct {
	// Key changes when the daemon restarts or is upgraded, and with this struct's layout.
	Key  string
	Info engine.Info
	// Remapped says that the daemon shifts user ids, which would make the user's files foreign.
	Remapped, SELinux, Seccomp bool
	Memory, Swap, CPU, PIDs    bool
}

// cacheLife bounds how stale an answer gets where the socket outlives the daemon, as under systemd.
const cacheLife = time.Hour

func (e *Engine) describe(ctx context.Context, at Endpoint, apiVersion string) error {
	origin := cmp.Or(at.Program, at.Socket)
	stat, err := os.Stat(origin)
	if err != nil {
		return err
	}
	key := fmt.Sprintln(1, apiVersion, stat.ModTime().UnixNano(), os.Getuid(), os.Getgid())
	known := false
	if at.CacheDir != "" {
		e.cacheFile = filepath.Join(at.CacheDir, fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(origin))))
		e.daemon, known = recall(e.cacheFile)
	}
	if !known || e.daemon.Key != key {
		if e.isPodman(ctx) {
			e.daemon, err = e.describePodman(ctx)
		} else {
			e.daemon, err = e.describeDocker(ctx, at.Socket, os.Getuid(), os.Getgid())
		}
		if err != nil {
			return err
		}
		if e.daemon.Key = key; e.cacheFile != "" {
			remember(e.cacheFile, e.daemon)
		}
	}
	e.daemon.Info.Endpoint = "unix://" + at.Socket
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
	option := func(name string) bool {
		return slices.ContainsFunc(info.SecurityOptions, func(o string) bool {
			return strings.HasPrefix(o+",", "name="+name+",") && !strings.Contains(o, "profile=unconfined")
		})
	}
	limits := info.CgroupDriver != "none"
	d := daemon{
		Info: engine.Info{
			Name: "docker", Version: info.ServerVersion, Arch: goArch(info.Architecture), CPUs: info.NCPU,
			Rootless: option("rootless"), UID: uid, GID: gid,
			Native: info.OperatingSystem != "Docker Desktop" && native(info.KernelVersion, info.Name),
		},
		Remapped: option("userns"), SELinux: option("selinux"), Seccomp: option("seccomp"),
		Memory: limits && info.MemoryLimit, Swap: limits && info.SwapLimit,
		CPU: limits && info.CPUCfsQuota, PIDs: limits && info.PidsLimit,
	}
	// Rootless Docker and Docker Desktop for Linux show the user's files as root's.
	if d.Info.Rootless || strings.HasSuffix(socket, "/.docker/desktop/docker.sock") {
		d.Info.UID, d.Info.GID = 0, 0
	}
	return d, nil
}

// native is false for a VM, and for a socket that was handed into the container that we run in.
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

func recall(file string) (d daemon, ok bool) {
	stat, err := os.Stat(file)
	if err != nil || time.Since(stat.ModTime()).Abs() > cacheLife {
		return d, false
	}
	data, err := os.ReadFile(file)
	ok = err == nil && json.Unmarshal(data, &d) == nil
	return d, ok
}

// remember may fail, or be read half-written: either costs one more question to the daemon.
func remember(file string, d daemon) {
	if data, err := json.Marshal(d); err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, data, 0o600)
	}
}
