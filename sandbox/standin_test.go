package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/wire"
)

// standInEngine holds every image. Its containers run nothing, but speak the real protocol.
type standInEngine struct {
	// Images is nil: nothing is pulled or built.
	engine.Images

	mu      sync.Mutex
	started []*standInContainer
	// failures are the errors of the next starts.
	failures []error
	// blind makes containers that do not see the workspace.
	blind bool
}

func (e *standInEngine) Image(_ context.Context, ref string) (engine.Image, error) {
	return engine.Image{Ref: ref, ID: "sha256:1"}, nil
}

func (e *standInEngine) Info() engine.Info {
	return engine.Info{Name: engine.Docker, Arch: runtime.GOARCH, CPUs: 2, Native: true}
}

func (e *standInEngine) Close() error { return nil }

func (e *standInEngine) Start(_ context.Context, spec engine.Spec) (engine.Container, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.failures) > 0 {
		err := e.failures[0]
		e.failures = e.failures[1:]
		return nil, err
	}
	host, guest := net.Pipe()
	c := &standInContainer{Conn: host, id: fmt.Sprint("container-", len(e.started)+1), spec: spec, blind: e.blind, guest: wire.Guest(guest)}
	e.started = append(e.started, c)
	go c.serve()
	return c, nil
}

func (e *standInEngine) Containers(context.Context) ([]engine.Record, error) {
	var records []engine.Record
	for _, c := range e.all() {
		if c.guest.Err() == nil {
			records = append(records, engine.Record{ID: c.id, Session: c.spec.Labels[engine.SessionLabel], Store: c.spec.Labels[engine.StoreLabel]})
		}
	}
	return records, nil
}

func (e *standInEngine) Remove(_ context.Context, id string) error {
	for _, c := range e.all() {
		if c.id == id {
			c.kill()
		}
	}
	return nil
}

func (e *standInEngine) failNextStart(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failures = append(e.failures, err)
}

func (e *standInEngine) all() []*standInContainer {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.started)
}

func (e *standInEngine) last() *standInContainer {
	all := e.all()
	return all[len(all)-1]
}

// standInContainer answers each tool call with the call's arguments and its own id, and dies of fatalCommand.
type standInContainer struct {
	net.Conn
	id    string
	spec  engine.Spec
	blind bool
	guest *wire.Session
}

const fatalCommand = "kill-the-container"

func (c *standInContainer) ID() string         { return c.id }
func (c *standInContainer) Transparent() bool  { return true }
func (c *standInContainer) Stderr() string     { return "" }
func (c *standInContainer) Warnings() []string { return nil }
func (c *standInContainer) kill()              { c.guest.Fail(net.ErrClosed) }

func (c *standInContainer) Wait(ctx context.Context) (engine.Exit, error) {
	select {
	case <-c.guest.Done():
		return engine.Exit{Code: engine.ExitKilled}, nil
	case <-ctx.Done():
		return engine.Exit{}, ctx.Err()
	}
}

// mount returns what is mounted at target.
func (c *standInContainer) mount(target string) engine.Mount {
	return c.spec.Mounts[slices.IndexFunc(c.spec.Mounts, func(m engine.Mount) bool { return m.Target == target })]
}

func (c *standInContainer) serve() {
	for {
		stream, err := c.guest.Accept()
		if err != nil {
			return
		}
		go c.answer(stream)
	}
}

func (c *standInContainer) answer(stream *wire.Stream) {
	defer stream.Close()
	var request wire.Request
	frame, err := stream.Receive()
	if err != nil || frame.Decode(wire.KindRequest, &request) != nil {
		return
	}
	switch {
	case request.Op == wire.OpSetup:
		limits := wire.Limits{Memory: c.spec.Memory, CPUs: c.spec.CPUs, PIDs: c.spec.PIDs}
		send(stream, wire.KindReply, wire.Hello{Shell: "/bin/sh", ProbeFound: !c.blind, Limits: limits})
		confirmKills(stream)
	case request.Op == wire.OpExec:
		send(stream, wire.KindReply, wire.Started{PID: 2})
		send(stream, wire.KindExit, wire.Exit{})
	case bytes.Contains(request.Args, []byte(fatalCommand)):
		c.kill()
	default:
		send(stream, wire.KindReply, wire.Reply{Output: string(request.Args) + " in " + c.id})
	}
}

// confirmKills answers each request to end all processes, until the host hangs up.
func confirmKills(stream *wire.Stream) {
	for {
		frame, err := stream.Receive()
		if err != nil {
			return
		}
		if frame.Kind == wire.KindKillAll {
			_ = stream.Send(wire.Frames{}.Add(wire.KindKillAll))
		}
	}
}

// send drops errors: the host notices a message that is missing.
func send[Message any](stream *wire.Stream, kind wire.Kind, message Message) {
	if frames, err := (wire.Frames{}).AddJSON(kind, message); err == nil {
		_ = stream.Send(frames)
	}
}
