package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

const (
	// defaultHeartbeat is how long a remote container and its host each wait for a sign of the other.
	defaultHeartbeat = time.Minute
	// The work of background jobs is pulled every pullInterval. After a slow pull the pause is pullShare times its length
	// instead, but at most maxPullInterval.
	pullInterval    = 2 * time.Second
	pullShare       = 20
	maxPullInterval = time.Minute
)

const remoteHint = "Check the network and the engine; `sandbox doctor` tests both. The session keeps all that had come back, and --resume continues it."

// remote is what a session needs to know of an engine that cannot see our disk.
type remote struct {
	heartbeat time.Duration
	// store is the value of engine.StoreLabel.
	store string
}

// detectRemote sets s.remote if the engine is remote.
func (s *Session) detectRemote(store session.Store) (err error) {
	if !s.engine.Info().Remote {
		return nil
	}
	r := &remote{heartbeat: defaultHeartbeat}
	if value := os.Getenv("SANDBOX_HEARTBEAT"); value != "" {
		r.heartbeat, err = time.ParseDuration(value)
		if err != nil || r.heartbeat < time.Second {
			return fault.New(fault.Usage, fmt.Errorf("SANDBOX_HEARTBEAT is %q", value), "Give it a duration of a second or more, such as 5m.")
		}
	}
	r.store, err = store.Label(s.engine.Info())
	s.remote = r
	return err
}

// fitWorkspace adds to a workspace's configuration what follows from the engine.
func (s *Session) fitWorkspace(cfg workspace.Config) workspace.Config {
	if s.remote != nil {
		cfg.Mirrored = true
		cfg.Foreign = s.engine.Info().Arch != runtime.GOARCH
	}
	return cfg
}

// startProcess has the engine start a container. A remote engine mounts nothing of ours, so there it also returns the
// trees that have yet to be sent. transient lists the mounts' targets that are not sent, and start empty.
func (s *Session) startProcess(ctx context.Context, spec engine.Spec, transient ...string) (engine.Container, []mirror.Tree, error) {
	var trees []mirror.Tree
	if s.remote != nil {
		var err error
		if spec, trees, err = remoteSpec(spec, s.remote.heartbeat, transient...); err != nil {
			return nil, nil, err
		}
		spec.Labels = map[string]string{engine.SessionLabel: spec.Labels[engine.SessionLabel], engine.StoreLabel: s.remote.store}
		spec.Delay = s.reportDelay
	}
	process, err := s.engine.Start(ctx, spec)
	return process, trees, err
}

// openLink greets the guest of a container that startProcess started.
func (s *Session) openLink(ctx context.Context, process engine.Container, setup wire.Setup, h link.Handlers) (*link.Link, wire.Hello, error) {
	if s.remote == nil {
		return link.Open(ctx, process, setup, h)
	}
	// No file of the host's is mounted, so there is nothing to look for or to guard.
	setup.Probe, setup.Guards = "", nil
	return link.OpenRemote(ctx, process, setup, h, s.remote.heartbeat)
}

// lostError is the error of a call whose container ended.
func (s *Session) lostError(exit string) error {
	err := fmt.Errorf("%w: %s", ErrLost, exit)
	if s.remote == nil {
		return err
	}
	return fault.New(fault.Failed, err, remoteHint)
}

// brokenStream says why the stream of a remote container ended, for when the container's own status tells nothing.
func brokenStream(linkErr error) string {
	if !errors.Is(linkErr, link.ErrLost) {
		return "the connection to it broke"
	}
	cause := strings.TrimPrefix(linkErr.Error(), link.ErrLost.Error()+": ")
	return fmt.Sprintf("the connection to it broke (%s)", cause)
}
