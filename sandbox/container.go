package sandbox

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/disk"
	"github.com/sandbox/sandbox/sandbox/internal/link"
)

// How long an engine or a guest may take before we give up on it.
const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 10 * time.Second
)

const engineHint = "Check that the engine is running; `sandbox doctor` tests it. The session's changes are kept, and --resume continues it."

// container is one container of a session, from before it starts until after it ends.
type container struct {
	// started closes when the start is over. Then err is set, or else the fields after it are.
	started  chan struct{}
	err      error
	process  engine.Container
	link     *link.Link
	hello    wire.Hello
	disk     *disk.Watch
	lifeline *os.File
	paths    session.Paths
	services services
	// files is nil unless the engine is remote.
	files *remoteFiles
	// persistent is what the home folder's persistence places held before it started.
	persistent map[string]persistentFile
	// watcher is nil unless there are decoys.
	watcher *watcher

	// Session.replacing guards these two. reported says that a caller has been given err or stopErr.
	reported bool
	// retired says that we ended the container on purpose.
	retired bool

	stopping sync.Once
	// exit says how it ended, and stopErr why some of it may still run.
	exit    string
	stopErr error
	// lostGuard says that it ended itself, because a mount over a hidden or protected file had gone.
	lostGuard bool
}

// begin starts a container in the background.
func (s *Session) begin(st stage) *container { return s.beginWith(st, nil) }

// beginWith is begin for a container whose files are still being copied. filled gets the result of that.
func (s *Session) beginWith(st stage, filled <-chan error) *container {
	c := &container{started: make(chan struct{}), services: s.newServices(st.services)}
	go func() {
		defer close(c.started)
		ctx, cancel := s.limitStart(s.life)
		defer cancel()
		err := s.start(ctx, st, c, filled)
		if err == nil {
			return
		}
		if _, hint := fault.Describe(err); hint == "" && ctx.Err() == nil {
			err = fault.New(fault.Startup, err, engineHint)
		}
		c.err = fault.Default(fault.Startup, err)
		st.workspace.Close()
	}()
	return c
}

// startIsOver reports whether the container has started, or has failed to.
func (c *container) startIsOver() bool {
	select {
	case <-c.started:
		return true
	default:
		return false
	}
}

// wait returns when the start is over, with its error.
func (c *container) wait(ctx context.Context) error {
	select {
	case <-c.started:
		return c.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// alive reports whether a container that has started still answers.
func (c *container) alive() bool {
	select {
	case <-c.link.Done():
		return false
	default:
		return true
	}
}
