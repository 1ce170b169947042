// Package connect finds a container engine, on the host. It trusts the user's environment and Docker's client
// files, and reads nothing from a workspace. It reaches another machine only over ssh or verified TLS. It cannot
// tell that a local socket leads to another machine: that is noticed from inside a container.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/containerd"
	"github.com/sandbox/sandbox/internal/engine/docker"
	"github.com/sandbox/sandbox/internal/engine/kubernetes"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// ErrNoEngine says that nothing is installed or running, as opposed to an engine that is there and fails.
var ErrNoEngine = errors.New("no container engine is running")

// ErrNotPermitted says that an engine is running, but not for this user.
var ErrNotPermitted = errors.New("you are not permitted")

// answerTimeout is how long an engine may take to say what it is.
const answerTimeout = 30 * time.Second

// Names lists the engines in the order in which they are tried.
func Names() []string { return []string{engine.Docker, engine.Podman, engine.Containerd} }

// OpenOn is [Open] for a name that may be that of a cluster. No cluster is used unless it is named.
func OpenOn(ctx context.Context, name string, cluster engine.Cluster) (engine.Engine, error) {
	if name != engine.Kubernetes {
		return Open(ctx, name)
	}
	opened, err := kubernetes.Open(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Open connects to the engine of that name, or to the first that answers if name is empty. An endpoint that the
// user chose, by a variable or a Docker context, is the only one tried.
func Open(ctx context.Context, name string) (engine.Engine, error) {
	own, err := dirs.Find()
	if err != nil {
		return nil, err
	}
	return finder{home: own.Home, cache: filepath.Join(own.Cache, "engines"), root: "/"}.open(ctx, name)
}

// finder knows where to look. root is where the machine's own sockets are.
type finder struct{ home, cache, root string }

func (f finder) open(ctx context.Context, name string) (engine.Engine, error) {
	names := Names()
	if slices.Contains(names, name) {
		names = []string{name}
	} else if name != "" {
		return nil, fault.New(fault.Usage, fmt.Errorf("unknown engine %q", name), "Choose docker, podman, containerd or kubernetes.")
	}
	at, err := chosen(names)
	if err != nil {
		return nil, err
	}
	if at.isSet() {
		return f.openChosen(ctx, at)
	}
	// An engine that is there and fails says more than those that are absent.
	var firstFailure error
	for _, name := range names {
		e, err := f.search(ctx, name)
		if err == nil || ctx.Err() != nil {
			return e, err
		}
		if firstFailure == nil && !errors.Is(err, ErrNoEngine) {
			firstFailure = err
		}
	}
	if firstFailure != nil {
		return nil, firstFailure
	}
	return nil, fault.New(fault.Startup, fmt.Errorf("%w (looked for %s)", ErrNoEngine, strings.Join(names, ", ")), installHint(name))
}

func (f finder) openChosen(ctx context.Context, at endpoint) (engine.Engine, error) {
	if at.remote != nil {
		return at.openRemote(ctx)
	}
	e, err := f.dial(ctx, at)
	if errors.Is(err, ErrNoEngine) {
		err = fault.New(fault.Startup, fmt.Errorf("%w at %s, which %s names", ErrNoEngine, at.socket, at.origin),
			fmt.Sprintf("Start it, or %s.", at.undo))
	}
	return e, err
}

// search tries the places where an engine usually listens. It returns the first failure of an engine that is there,
// or else ErrNoEngine.
func (f finder) search(ctx context.Context, name string) (engine.Engine, error) {
	if name == engine.Podman {
		at, err := podmanDefault()
		if err != nil {
			return nil, err
		}
		if at.isSet() {
			return f.openChosen(ctx, at)
		}
	}
	failure := ErrNoEngine
	for _, socket := range f.usualSockets(name) {
		e, err := f.dial(ctx, endpoint{engine: name, socket: socket})
		if err == nil {
			return e, nil
		}
		if errors.Is(failure, ErrNoEngine) {
			failure = err
		}
	}
	if name != engine.Podman {
		return nil, failure
	}
	e, err := f.startPodman(ctx)
	if err == nil || errors.Is(failure, ErrNoEngine) {
		return e, err
	}
	return nil, failure
}

func (f finder) dial(parent context.Context, at endpoint) (engine.Engine, error) {
	ctx, cancel := context.WithTimeout(parent, answerTimeout)
	defer cancel()
	// The clients fold every cause into one error; a plain connection tells them apart.
	conn, err := new(net.Dialer).DialContext(ctx, "unix", at.socket)
	switch {
	case parent.Err() != nil:
		return nil, parent.Err()
	case errors.Is(err, fs.ErrPermission):
		return nil, fault.New(fault.Startup, fmt.Errorf("%w to use %s's socket %s", ErrNotPermitted, at.engine, at.socket), permissionHint(at.engine))
	case err != nil:
		return nil, ErrNoEngine
	}
	_ = conn.Close()
	var e engine.Engine
	if at.engine == engine.Containerd {
		e, err = containerd.Open(ctx, at.socket, f.cache)
	} else {
		e, err = docker.Open(ctx, at.socket)
	}
	switch {
	case err == nil:
		return e, nil
	case errors.Is(parent.Err(), context.Canceled):
		return nil, parent.Err()
	case errors.As(err, new(*fault.Error)):
		return nil, err
	}
	return nil, fault.New(fault.Startup, fmt.Errorf("%s does not answer at %s: %w", at.engine, at.socket, err),
		"If it is starting, try again; otherwise restart it, or choose another with --engine.")
}

func installHint(name string) string {
	switch {
	case name == engine.Containerd:
		return "Start it (`sudo systemctl start containerd`), or set CONTAINERD_ADDRESS to its socket."
	case name == engine.Podman && runtime.GOOS == "darwin":
		return "Install Podman (`brew install podman`), then run `podman machine init` and `podman machine start`."
	case name == engine.Podman:
		return "Install Podman (on Debian or Ubuntu: `sudo apt install podman uidmap`); it needs no daemon."
	case runtime.GOOS == "darwin":
		return "Install and start Docker Desktop, OrbStack or Colima (`brew install colima docker && colima start`)."
	}
	return "Start Docker (`sudo systemctl start docker`), or install Docker or Podman (on Debian or Ubuntu: `sudo apt install docker.io`)."
}

func permissionHint(name string) string {
	if name == engine.Docker && os.Getuid() != 0 {
		return "Join its group (`sudo usermod -aG docker $USER`, which amounts to root) and log in again, or install Podman, which needs no such right."
	}
	return "Run as a user who may write to that socket, or use rootless Podman."
}
