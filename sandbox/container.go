package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/disk"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

// How long an engine or a guest may take before we give up on it.
const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 10 * time.Second
)

const engineHint = "Check that the engine is running; `sandbox doctor` tests it. The session's changes are kept, and --resume continues it."

// container is one container of a session, from before it starts until after it ends.
type container struct {
	// started closes when err or the fields after it are set.
	started  chan struct{}
	err      error
	process  engine.Container
	link     *link.Link
	hello    wire.Hello
	disk     *disk.Watch
	lifeline *os.File
	paths    session.Paths
	services services
	// twin is nil unless the engine is remote.
	twin *twin
	// lasting is what the home folder's lasting places held before it started.
	lasting map[string]lastingFile
	// watcher is nil unless there are decoys.
	watcher *watcher

	// reported says that a caller has had err or stopErr, and retired that we ended the container. Session.replacing guards both.
	reported, retired bool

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
		if _, hint := fault.Describe(err); err != nil && hint == "" && ctx.Err() == nil {
			err = fault.New(fault.Startup, err, engineHint)
		}
		c.err = fault.Default(fault.Startup, err)
		if err != nil {
			st.workspace.Close()
		}
	}()
	return c
}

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

func (s *Session) start(ctx context.Context, st stage, c *container, filled <-chan error) (err error) {
	paths, profile := s.record.Paths, st.policy.Profile
	decoys, err := s.layDecoys(st)
	if err != nil {
		return err
	}
	spec, err := s.provide(c, profile, st.image, slices.Concat(st.workspace.Mounts(), decoys), paths)
	if err != nil {
		return err
	}
	c.watcher = s.newWatcher(st, spec.Mounts)
	writable := append(st.workspace.Writable(), paths.Home(), scratchPath(c.paths, "tmp"))
	for _, m := range decoys {
		writable = append(writable, m.Source)
	}
	if s.installsOn != nil {
		writable = append(writable, s.installFolder())
	}
	watched := profile.Limits.Disk
	if s.remote != nil {
		// The twin counts what comes back, and /tmp is a scratch folder with a size.
		watched, spec.ScratchSize = 0, profile.Limits.Disk
	}
	// What the container writes is counted from the moment that its files are there.
	ready := sync.OnceValue(func() (err error) {
		if filled != nil {
			err = <-filled
		}
		c.lasting = scanHome(paths.Home())
		c.disk = disk.Measure(s.life, watched, writable)
		if filled != nil && err == nil {
			// The container may be up already, and its first writes must not pass for the environment's files.
			c.disk.AwaitMeasure()
		}
		return err
	})
	go ready() //nolint:errcheck // startGuest gets the same error
	defer func() {
		if err != nil {
			_ = ready()
			c.disk.Close()
			_ = c.lifeline.Close()
		}
	}()
	spec.Shipment.Keep = s.isWorthAVolume()
	if err := s.startGuest(ctx, st, c, spec, ready); err != nil {
		return err
	}
	// Each service has a timeout of its own.
	if err := s.startServices(s.life, st, c, spec); err != nil {
		return errors.Join(err, s.destroy(c))
	}
	c.disk.Enforce(func(used int64) { s.diskFull(c, used, profile.Limits.Disk) })
	facts := session.Container{
		ID: c.process.ID(), Engine: s.engine.Info(), Image: st.image.Name, Mounts: spec.Mounts, Hidden: st.workspace.Hidden(),
		Enforced: c.hello.Limits, Warnings: unenforced(spec, c.hello.Limits, c.process.Warnings()),
	}
	s.sink.Emit(event.Container{State: event.ContainerStart, ID: facts.ID, Engine: facts.Engine.Name, Image: facts.Image, Text: c.twin.summary()})
	for _, warning := range facts.Warnings {
		s.sink.Warn(warning)
	}
	if c.hello.Unfiltered {
		s.sink.Notice(unfilteredNotice)
	}
	if err := s.record.Update(func(meta *session.Meta) { meta.Container = &facts }); err != nil {
		return errors.Join(err, s.destroy(c))
	}
	return nil
}

// startGuest starts a container, and returns when its guest answers and has the files. The guest is told
// nothing until ready has returned.
func (s *Session) startGuest(ctx context.Context, st stage, c *container, spec engine.Spec, ready func() error) (err error) {
	var trees []mirror.Tree
	c.process, trees, err = s.startProcess(ctx, spec, "/tmp")
	st.workspace.Started()
	if err != nil {
		return explainStart(err, s.engine.Info(), spec.Mounts)
	}
	if err := ready(); err != nil {
		return errors.Join(err, s.destroy(c))
	}
	// A large copy may have used up the time for the start.
	greeting, cancel := s.limitStart(s.life)
	defer cancel()
	if err := s.greet(greeting, st, c); err != nil {
		return errors.Join(explainStart(err, s.engine.Info(), nil), s.destroy(c))
	}
	err = s.sendFiles(st, c, trees)
	if err == nil {
		return nil
	}
	if s.giveUpVolume(c, err) {
		spec.Shipment.Keep = false
		return s.startGuest(ctx, st, c, spec, ready)
	}
	return errors.Join(err, s.destroy(c))
}

// greet opens the link, and checks from inside that the engine mounted what we asked for.
func (s *Session) greet(ctx context.Context, st stage, c *container) (err error) {
	limits := st.policy.Profile.Limits
	setup := wire.Setup{
		Workspace:      st.policy.Workspace,
		Env:            slices.Concat(st.image.Env, st.workspace.Env(), st.network.gateway.Env(), st.agent.env, st.policy.Environment()),
		Hidden:         st.workspace.Hidden(),
		CommandTimeout: limits.CommandTimeout,
		Memory:         limits.Memory,
		PIDs:           limits.PIDs,
		Authorities:    st.network.gateway.Authorities(),
		Probe:          st.workspace.Probe(),
		Forwards:       st.forwards(),
		Ports:          st.namedPorts(),
		Services:       serviceNames(st.policy.Profile.Services),
		Guards:         st.workspace.Guards(),
		Zone:           userZone(),
		Trace:          true,
		Watch:          c.watcher.watch(),
	}
	setup.AuthoritiesIdle = st.network.gateway.AuthoritiesIdle()
	setup.Env = append(setup.Env, st.decoyEnv(setup.Env)...)
	handlers := link.Handlers{Proxy: st.network.gateway.Serve, Direct: c.serveDirect(st), Sighted: c.watcher.sighted, Sink: s.sink}
	c.link, c.hello, err = s.openLink(ctx, c.process, setup, handlers)
	if err != nil {
		if said := strings.TrimSpace(c.process.Stderr()); said != "" {
			err = fmt.Errorf("%w; it said: %s", err, said)
		}
		return fault.New(fault.Startup, fmt.Errorf("start the guest in image %s: %w", st.image.Name, err),
			"`sandbox doctor` checks the engine and the image.")
	}
	if setup.Probe != "" && s.remote == nil && !c.hello.ProbeFound {
		return fault.New(fault.Startup, fmt.Errorf("the container does not see the files of %s", st.policy.Workspace),
			fmt.Sprintf("If the engine runs in a VM, share that folder and %s with it. Name a remote engine by ssh:// or tcp://.", st.policy.Dirs.State))
	}
	return breachError(c.hello.Breach, st.policy.Profile.Workspace.Mode)
}
