package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
)

const (
	// After slowStart, the user is told that a server is still starting.
	slowStart           = 8 * time.Second
	defaultStartTimeout = 30 * time.Second
	maxStartTimeout     = 2 * time.Minute
	// A server may send maxFlood requests and notifications of its own within floodWindow.
	maxFlood    = 10_000
	floodWindow = 10 * time.Second
	// The newest protocol opens with a request that older servers die of or never answer, so it comes second.
	handshakeVersion = "2025-11-25"
	newestVersion    = ""
)

// connection is one process or one HTTP session.
type connection struct {
	session  *sdk.ClientSession
	reporter *reporter
	// ctx ends with the connection, and its cause says why. That also ends the process or the HTTP requests.
	ctx  context.Context
	drop context.CancelCauseFunc
	// stale says that the server has announced another list of tools.
	stale atomic.Bool
	// output is what a process has printed. It is nil for HTTP.
	output *output
	// leave gives the other side a moment to end by itself.
	leave func()
	work  sync.WaitGroup

	mu sync.Mutex
	// count is the number of messages in the flood window that began at since.
	count int
	since time.Time
}

// countMessage counts a message, and drops a server that sends more than could be queued or answered.
func (c *connection) countMessage() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	if time.Since(c.since) > floodWindow {
		c.since, c.count = time.Now(), 1
	} else if c.count == maxFlood+1 {
		c.drop(fmt.Errorf("it sent more than %d messages in %s", maxFlood, floodWindow))
	}
}

func (c *connection) alive() bool { return c != nil && c.ctx.Err() == nil }

func (c *connection) close() {
	if c.alive() && c.leave != nil {
		c.leave()
	}
	c.drop(errors.New("the connection was closed"))
	c.work.Wait()
}

// explain says what went wrong, and quotes the server's stderr. If the connection has ended, its cause replaces err.
func (c *connection) explain(err error) string {
	if !c.alive() {
		err = context.Cause(c.ctx)
	}
	return c.reporter.quotable(err) + c.output.quote()
}

// explained is an error whose text has been made fit to show.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

// attempt is one way to speak to a server.
type attempt struct {
	transport policy.Transport
	version   string
}

func attempts(transport policy.Transport) []attempt {
	switch transport {
	case policy.SSE:
		return []attempt{{policy.SSE, handshakeVersion}}
	case policy.HTTPOrSSE:
		return []attempt{{policy.HTTP, handshakeVersion}, {policy.SSE, handshakeVersion}, {policy.HTTP, newestVersion}}
	}
	return []attempt{{transport, handshakeVersion}, {transport, newestVersion}}
}

// timeout returns the one that the settings give, in milliseconds, or else the default.
func (s *server) timeout(otherwise time.Duration) time.Duration {
	if s.entry.Timeout == 0 {
		return otherwise
	}
	const year = 365 * 24 * time.Hour // so that the duration cannot overflow
	return time.Duration(min(s.entry.Timeout, year.Milliseconds())) * time.Millisecond
}

func (s *server) startLimit() time.Duration {
	return min(s.timeout(defaultStartTimeout), maxStartTimeout)
}

// connect tries each way for as long as the server turns the handshake down, and reports the first failure.
func (s *server) connect() (conn *connection, tools []Tool, first error) {
	if s.entry.Problem != nil {
		return nil, nil, s.entry.Problem
	}
	for _, way := range attempts(s.entry.Transport()) {
		conn = &connection{reporter: s.reporter}
		conn.ctx, conn.drop = context.WithCancelCause(context.Background())
		tools, err := s.open(conn, way)
		if err == nil {
			return conn, tools, nil
		}
		if first == nil {
			first = explained{conn.explain(err), errors.Join(err, context.Cause(conn.ctx))}
		}
		// A process has turned the handshake down only if it said so. Over HTTP, any failure may mean that.
		refused := way.transport != policy.Stdio || errors.As(err, new(*jsonrpc.Error))
		turnedDown := refused && conn.session == nil && conn.alive()
		conn.drop(err)
		conn.close()
		if !turnedDown {
			break
		}
	}
	return nil, nil, first
}

// open makes conn ready. The clock starts once the container answers, or the user has answered for the host.
func (s *server) open(conn *connection, way attempt) ([]Tool, error) {
	stopWatching := context.AfterFunc(s.life, func() { conn.drop(s.life.Err()) })
	defer stopWatching()
	var transport sdk.Transport
	var err error
	if way.transport == policy.Stdio {
		transport, err = s.startProcess(conn)
	} else {
		transport, err = s.dialRemote(conn, way.transport)
	}
	if err != nil {
		if _, hint := fault.Describe(err); hint != "" {
			err = fmt.Errorf("%w. %s", err, hint)
		}
		conn.drop(err)
		return nil, err
	}
	limit := s.startLimit()
	giveUp := time.AfterFunc(limit, func() {
		conn.drop(fmt.Errorf("it did not answer within %s; if it is only slow, raise its timeout", limit))
	})
	defer giveUp.Stop()
	saySlow := time.AfterFunc(slowStart, func() {
		s.reporter.sink.Notice(fmt.Sprintf("the MCP server %s is still starting, and has %s in all", s.entry.Name, limit))
	})
	defer saySlow.Stop()
	// An SSE stream lasts as long as the context that it was opened with.
	conn.session, err = newClient(conn).Connect(conn.ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: way.version})
	if err != nil {
		return nil, err
	}
	conn.work.Go(func() {
		stopClosing := context.AfterFunc(conn.ctx, func() { _ = conn.session.Close() })
		defer stopClosing()
		if err := conn.session.Wait(); err != nil {
			conn.drop(fmt.Errorf("the connection ended: %w", err))
		}
		conn.drop(errors.New("it closed the connection"))
	})
	return s.list(conn.ctx, conn)
}
