package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/publish"
	"github.com/sandbox/sandbox/sandbox/internal/link"
)

const (
	// probeInterval is the pause between two tries of a port that does not answer yet.
	probeInterval = 25 * time.Millisecond
	// maxServiceOutput bounds what one service adds to the journal, which commands need too.
	maxServiceOutput = 8 << 20
)

// services are those of one container of the session. They start and end with it.
type services []*service

// service is a container with a guest, in which the image's entrypoint runs.
type service struct {
	servicePlan
	session *Session
	// started closes when process and link are set, or will not be.
	started chan struct{}
	process engine.Container
	link    *link.Link
	tail    bounded.Tail
	// ended closes when the entrypoint has ended, and exit says how.
	ended chan struct{}
	exit  string

	mu sync.Mutex
	// expected is true from when its ports answer until we stop it. If it ends in that time, the user is warned.
	expected bool
	// logged counts the bytes that its output has added to the journal.
	logged int

	stopping sync.Once
}

func (s *Session) newServices(plans []servicePlan) services {
	var all services
	for _, plan := range plans {
		all = append(all, &service{servicePlan: plan, session: s, started: make(chan struct{}), ended: make(chan struct{})})
	}
	return all
}

// startServices returns when every port of every service answers. own is the spec of the session's container. The
// caller stops the services, also after an error.
func (s *Session) startServices(ctx context.Context, st stage, c *container, own engine.Spec) error {
	if len(c.services) == 0 {
		return nil
	}
	user, err := prepareServiceFiles(c.paths, s.engine.Info())
	if err != nil {
		return fmt.Errorf("prepare the services' files: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, svc := range c.services {
		group.Go(func() error {
			if err := svc.start(ctx, serviceSpec(own, svc.servicePlan, user, c.paths, st.policy.Profile.Limits)); err != nil {
				return fmt.Errorf("start the service %s: %w", svc.Name, err)
			}
			return svc.awaitPorts(ctx)
		})
	}
	return group.Wait()
}

func (svc *service) start(ctx context.Context, spec engine.Spec) (err error) {
	defer close(svc.started)
	ctx, cancel := svc.session.limitStart(ctx)
	defer cancel()
	if svc.process, _, err = svc.session.startProcess(ctx, spec); err != nil {
		return err
	}
	// With no handlers for connections, the service reaches nothing.
	setup := wire.Setup{Workspace: "/", Memory: spec.Memory, PIDs: spec.PIDs}
	if svc.link, _, err = svc.session.openLink(ctx, svc.process, setup, link.Handlers{Sink: svc.guestNote}); err != nil {
		return fmt.Errorf("%w; its guest said: %q", err, svc.process.Stderr())
	}
	svc.emit(event.ServiceStart, svc.Image)
	go svc.run()
	return nil
}

// run runs the entrypoint to its end.
func (svc *service) run() {
	defer close(svc.ended)
	cmd := svc.command()
	cmd.Stdout, cmd.Stderr = svc.output(), svc.output()
	status, err := svc.link.Exec(svc.session.life, cmd)
	svc.exit = fmt.Sprintf("exited with status %d", status)
	if err != nil {
		svc.exit = "stopped"
	}
	svc.emit(event.ServiceExit, svc.exit)
	wasExpected := svc.expect(false)
	sessionGoesOn := svc.session.life.Err() == nil
	if wasExpected && sessionGoesOn {
		text := fmt.Sprintf("the service %s %s, and is not started again", svc.Name, svc.exit)
		svc.session.notes.add("In the sandbox, " + text + ".")
		svc.session.sink.Warn(text + "; `sandbox logs --kind service` has its output")
	}
}

// expect sets whether the service should be running, and returns whether it should have been until now.
func (svc *service) expect(running bool) (was bool) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	was, svc.expected = svc.expected, running
	return was
}

func (svc *service) emit(state event.ServiceState, text string) {
	svc.session.sink.Emit(event.Service{Name: svc.Name, State: state, Text: text})
}

// output returns a writer for one of the entrypoint's streams.
func (svc *service) output() io.Writer {
	return &transcriber{sink: func(e event.Event) { svc.log(e.Output.Text) }, to: &svc.tail}
}

// guestNote takes what the service's guest has to say, such as that memory ran out.
func (svc *service) guestNote(e event.Event) {
	if e.Container != nil {
		_, _ = io.WriteString(svc.output(), e.Container.Text+"\n")
	}
}

// log puts output on the timeline, up to maxServiceOutput.
func (svc *service) log(text string) {
	// Each record costs the journal this much beside its text.
	const overhead = 128
	svc.mu.Lock()
	before := svc.logged
	svc.logged += len(text) + overhead
	after := svc.logged
	svc.mu.Unlock()
	switch {
	case after <= maxServiceOutput:
		svc.emit(event.ServiceOutput, text)
	case before <= maxServiceOutput:
		svc.emit(event.ServiceOutput, fmt.Sprintf("[... what it prints past %d MiB is left out ...]\n", maxServiceOutput>>20))
	}
}

func (svc *service) awaitPorts(ctx context.Context) error {
	deadline, cancel := context.WithTimeout(ctx, svc.StartTimeout)
	defer cancel()
	for _, port := range svc.Ports {
		for !svc.answers(deadline, port) {
			select {
			case <-svc.ended:
				return svc.failure(fmt.Sprintf("%s before port %d answered", svc.exit, port),
					"Check its `env` and `command` in the profile. It runs as an ordinary user, and can write only its volumes and the folders under `scratch`.")
			case <-deadline.Done():
				if ctx.Err() != nil {
					return ctx.Err()
				}
				return svc.failure(fmt.Sprintf("did not answer on port %d within %s", port, svc.StartTimeout),
					"Check its `ports` in the profile, or give it a longer `start_timeout`.")
			case <-time.After(probeInterval):
			}
		}
	}
	svc.expect(true)
	svc.emit(event.ServiceReady, "")
	return nil
}

func (svc *service) answers(ctx context.Context, port uint16) bool {
	conn, err := svc.link.Dial(ctx, int(port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func (svc *service) failure(what, hint string) error {
	said := "it printed nothing"
	if output := lastLines(svc.tail.String()); output != "" {
		said = "its last output:\n" + output
	}
	return fault.New(fault.Startup, errors.New("the service "+svc.Name+" "+what+"; "+said), hint)
}

// stop ends the services, which are not starting any more. Their data goes with them.
func (all services) stop() {
	var stopping sync.WaitGroup
	for _, svc := range all {
		stopping.Go(func() { svc.stopping.Do(svc.stop) })
	}
	stopping.Wait()
}

func (svc *service) stop() {
	if svc.process == nil {
		return
	}
	svc.expect(false)
	if svc.link != nil {
		_ = svc.link.Close()
		<-svc.ended
	}
	_ = svc.process.Close()
	// The image may have spoiled its guest, so the engine has the last word. If that fails, a later start reaps it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(svc.session.life), stopTimeout)
	defer cancel()
	_ = svc.session.engine.Remove(ctx, svc.process.ID())
}

// find returns the service that has this name, or nil.
func (all services) find(name string) *service {
	for _, svc := range all {
		if strings.EqualFold(svc.Name, name) {
			return svc
		}
	}
	return nil
}

// serve joins a program's connection to a port of the service, if the profile lists that port.
func (svc *service) serve(conn link.Connection) {
	port := conn.Client.To.Port
	if !slices.Contains(svc.Ports, port) {
		svc.session.recordConnection(event.New(event.Network{
			Host: conn.Client.To.String(), Protocol: "tcp", By: event.ByProfile,
			Reason: fmt.Sprintf("port %d is not among the ports of the service %s", port, svc.Name),
		}))
		return
	}
	select {
	case <-svc.started:
	default:
		return // No honest program runs this early.
	}
	if svc.link == nil {
		return
	}
	server, err := svc.link.Dial(svc.session.life, int(port))
	if err != nil {
		return
	}
	defer server.Close()
	if conn.Opened() == nil {
		publish.Join(svc.session.life, conn, server)
	}
}

// lastLines returns the end of what a service printed.
func lastLines(output string) string {
	const most = 20
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}
