package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/disk"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

// start fills in c. It returns when the guest and all services answer. filled, if it is not nil, gets the result of a
// copy of the environment that is still under way.
func (s *Session) start(ctx context.Context, st stage, c *container, filled <-chan error) (err error) {
	profile := st.policy.Profile
	decoys, err := s.layDecoys(st)
	if err != nil {
		return err
	}
	spec, err := s.prepareContainer(c, profile, st.image, slices.Concat(st.workspace.Mounts(), decoys), s.record.Paths)
	if err != nil {
		return err
	}
	spec.Shipment.Keep = s.isWorthAVolume()
	c.watcher = s.newWatcher(st, spec.Mounts)

	polledLimit := profile.Limits.Disk
	if s.remote != nil {
		// Nothing here is polled. The mirror counts what comes back, and /tmp is a scratch folder with a size.
		polledLimit = 0
		spec.ScratchSize = profile.Limits.Disk
	}
	writable := s.writableFolders(st, c, decoys)
	ready := sync.OnceValue(func() error { return s.takeBaseline(c, filled, polledLimit, writable) })
	go ready() //nolint:errcheck // startGuest gets the same error
	defer func() {
		if err != nil {
			_ = ready()
			c.disk.Close()
			_ = c.lifeline.Close()
		}
	}()

	if err := s.startGuest(ctx, st, c, spec, ready); err != nil {
		return err
	}
	// Each service has a timeout of its own.
	if err := s.startServices(s.life, st, c, spec); err != nil {
		return errors.Join(err, s.destroy(c))
	}
	c.disk.Enforce(func(used int64) { s.diskFull(c, used, profile.Limits.Disk) })
	if err := s.recordStart(st, c, spec); err != nil {
		return errors.Join(err, s.destroy(c))
	}
	return nil
}

// writableFolders lists the host's paths whose growth counts against the disk limit.
func (s *Session) writableFolders(st stage, c *container, decoys []engine.Mount) []string {
	writable := append(st.workspace.Writable(), s.record.Home(), scratchPath(c.paths, "tmp"))
	for _, m := range decoys {
		writable = append(writable, m.Source)
	}
	if s.installsOn != nil {
		writable = append(writable, s.installFolder())
	}
	return writable
}

// takeBaseline waits until the container's files are all there, and notes their state. What the container writes is
// counted from that moment. It returns the error of the copy that filled tells of.
func (s *Session) takeBaseline(c *container, filled <-chan error, diskLimit int64, writable []string) (err error) {
	if filled != nil {
		err = <-filled
	}
	c.persistent = scanHome(s.record.Home())
	c.disk = disk.Measure(s.life, diskLimit, writable)
	if filled != nil && err == nil {
		// The container may be up already, and its first writes must not pass for the environment's files.
		c.disk.AwaitMeasure()
	}
	return err
}

// recordStart puts a container that has started on the timeline and into the record, with the limits that do not hold.
func (s *Session) recordStart(st stage, c *container, spec engine.Spec) error {
	facts := session.Container{
		ID: c.process.ID(), Engine: s.engine.Info(), Image: st.image.Name, Mounts: spec.Mounts, Hidden: st.workspace.Hidden(),
		Enforced: c.hello.Limits, Warnings: unenforced(spec, c.hello.Limits, c.process.Warnings()),
	}
	s.sink.Emit(event.Container{State: event.ContainerStart, ID: facts.ID, Engine: facts.Engine.Name, Image: facts.Image, Text: c.files.summary()})
	for _, warning := range facts.Warnings {
		s.sink.Warn(warning)
	}
	if c.hello.Unfiltered {
		s.sink.Notice(unfilteredNotice)
	}
	return s.record.Update(func(meta *session.Meta) { meta.Container = &facts })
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
		Workspace:       st.policy.Workspace,
		Env:             slices.Concat(st.image.Env, st.workspace.Env(), st.network.gateway.Env(), st.agent.env, st.policy.Environment()),
		Hidden:          st.workspace.Hidden(),
		CommandTimeout:  limits.CommandTimeout,
		Memory:          limits.Memory,
		PIDs:            limits.PIDs,
		Authorities:     st.network.gateway.Authorities(),
		AuthoritiesIdle: st.network.gateway.AuthoritiesIdle(),
		Probe:           st.workspace.Probe(),
		Forwards:        st.forwards(),
		Ports:           st.namedPorts(),
		Services:        serviceNames(st.policy.Profile.Services),
		Guards:          st.workspace.Guards(),
		Zone:            userZone(),
		Trace:           true,
		Watch:           c.watcher.watch(),
	}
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
