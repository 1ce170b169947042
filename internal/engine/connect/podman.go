package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/program"
)

// serviceScript runs Podman's service ($1) on a socket in a folder ($2), and beside it a watcher. The watcher reads a
// pipe that only our process holds open, so its read returns when our process ends, even by kill -9. It then removes
// the socket and kills its process group, which holds only itself and the service. A container's monitor is not in that
// group: it sees its stdin close, and removes the container without the service.
const serviceScript = `
(read -r _ <&3; rm -f "$2/podman.sock"; rmdir "$2"; kill 0) >/dev/null 2>&1 &
exec "$1" system service --time=0 "unix://$2/podman.sock" 3<&-`

// service is a Podman that was started for us alone.
type service struct {
	engine.Engine
	program string
	stop    func()
}

// Info names the program, because the socket is of use to nobody else.
func (s service) Info() engine.Info {
	info := s.Engine.Info()
	info.Endpoint = "private:" + s.program
	return info
}

func (s service) Close() error {
	defer s.stop()
	return s.Engine.Close()
}

// startPodman reaches a Podman that is installed but has no socket in the usual place.
func (f finder) startPodman(ctx context.Context) (engine.Engine, error) {
	podman, err := program.Find("podman")
	if err != nil {
		return nil, ErrNoEngine
	}
	if runtime.GOOS != "linux" {
		return f.podmanMachine(ctx, podman)
	}
	socket, stop, err := f.serve(ctx, podman)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fault.New(fault.Startup, fmt.Errorf("start podman's service: %w", err),
			"Mend what `podman info` reports. Rootless Podman needs the package uidmap, and your name in /etc/subuid and /etc/subgid.")
	}
	e, err := f.dial(ctx, endpoint{engine: engine.Podman, socket: socket})
	if err != nil {
		stop()
		return nil, err
	}
	return service{Engine: e, program: podman, stop: stop}, nil
}

// podmanMachine reaches the VM of `podman machine`, wherever its socket is.
func (f finder) podmanMachine(ctx context.Context, podman string) (engine.Engine, error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	cmd := program.Command(limited, podman, "machine", "inspect", "--format", "{{.ConnectionInfo.PodmanSocket.Path}}")
	output, err := cmd.Output()
	if err != nil {
		return nil, ErrNoEngine
	}
	return f.dial(ctx, endpoint{engine: engine.Podman, socket: strings.TrimSpace(string(output))})
}

// serve starts the service and returns once it listens.
func (f finder) serve(ctx context.Context, podman string) (socket string, stop func(), err error) {
	dir, err := f.socketDir()
	if err != nil {
		return "", nil, err
	}
	watched, held, err := os.Pipe()
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	defer watched.Close()
	var stderr bounded.Tail
	cmd := program.Command(context.WithoutCancel(ctx), "/bin/sh", "-c", serviceScript, "sandbox-podman", podman, dir)
	cmd.Env = serviceEnv(cmd.Env)
	cmd.ExtraFiles = []*os.File{watched}
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 100 * time.Millisecond
	if err := cmd.Start(); err != nil {
		return "", nil, errors.Join(err, held.Close(), os.Remove(dir))
	}
	ended := make(chan error, 1)
	go func() {
		status := cmd.Wait()
		ended <- fmt.Errorf("it ended (%v): %s", status, strings.TrimSpace(stderr.String())) //nolint:errorlint // The status may be nil.
	}()
	stop = sync.OnceFunc(func() {
		_ = os.RemoveAll(dir)
		_ = held.Close()
	})
	socket = filepath.Join(dir, "podman.sock")
	if err := awaitListener(ctx, socket, ended); err != nil {
		stop()
		return "", nil, err
	}
	return socket, stop, nil
}

// awaitListener returns once the service accepts connections, or with the error from ended if it ends first.
func awaitListener(ctx context.Context, socket string, ended <-chan error) error {
	deadline := time.After(answerTimeout)
	for {
		if conn, err := net.Dial("unix", socket); err == nil {
			_ = conn.Close()
			return nil
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case err := <-ended:
			return err
		case <-deadline:
			return fmt.Errorf("it did not listen within %v", answerTimeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// socketDir makes a private folder for the socket. It prefers parents that no container is given.
func (f finder) socketDir() (dir string, err error) {
	// A socket's whole path has room for about 100 bytes.
	const maxParent = 64
	for _, parent := range []string{f.cache, runtimeDir(), "/tmp"} {
		if parent == "" || len(parent) > maxParent {
			continue
		}
		if err = os.MkdirAll(parent, 0o700); err != nil {
			continue
		}
		dir, err = os.MkdirTemp(parent, "sandbox-podman-")
		if err == nil {
			return dir, nil
		}
	}
	return "", err
}

// serviceEnv keeps what configures Podman, so that no key reaches a process that starts containers.
func serviceEnv(environ []string) []string {
	kept := []string{
		"HOME=", "PATH=", "USER=", "LOGNAME=", "TMPDIR=", "XDG_", "DBUS_SESSION_BUS_ADDRESS=", "CONTAINERS_", "STORAGE_", "PODMAN_",
		"BUILDAH_", "REGISTRY_AUTH_FILE=", "DOCKER_CONFIG=", "SSL_CERT_", "HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY=",
	}
	return slices.DeleteFunc(environ, func(entry string) bool {
		return !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(entry), prefix) })
	})
}
