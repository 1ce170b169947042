package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/sandbox"
)

// A server is started at most maxStarts times within startWindow.
const (
	maxStarts   = 5
	startWindow = 10 * time.Minute
)

// server is one entry of the settings, through all its connections.
type server struct {
	entry    policy.MCPServer
	prefix   string
	rules    rules.Set
	sandbox  *sandbox.Session
	reporter *reporter
	// off says that the profile denies MCP calls.
	off bool
	// life ends with close, which waits for work.
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	mu sync.Mutex
	// settled is closed unless a start or a listing is under way.
	settled chan struct{}
	// conn is the last connection that became ready, and tools is what it offers.
	conn  *connection
	tools []Tool
	// failure is why the last start failed or was not tried.
	failure string
	// givenUp marks a server that failed before it was ever ready. Trying again would only hold up each request.
	givenUp bool
	starts  []time.Time
}

func newServer(entry policy.MCPServer, rules rules.Set, sandbox *sandbox.Session, reporter *reporter) *server {
	s := &server{entry: entry, prefix: prefix(entry.Name), rules: rules, sandbox: sandbox, reporter: reporter, settled: make(chan struct{})}
	s.life, s.end = context.WithCancel(context.Background())
	close(s.settled)
	return s
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// ensureReady begins whatever the server needs in order to be ready, and returns a channel that closes when that is over.
func (s *server) ensureReady() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := s.conn
	switch {
	case s.off || s.givenUp || s.life.Err() != nil: // It is not to run.
	case !closed(s.settled): // A start or a listing is under way already.
	case !conn.alive():
		s.startUnlessTooOften()
	case conn.stale.Swap(false):
		s.begin(func() { s.refresh(conn) })
	}
	return s.settled
}

// startUnlessTooOften begins a start, or reports once that there have been too many. The caller holds the lock.
func (s *server) startUnlessTooOften() {
	s.starts = slices.DeleteFunc(s.starts, func(t time.Time) bool { return time.Since(t) > startWindow })
	if len(s.starts) < maxStarts {
		s.starts = append(s.starts, time.Now())
		s.begin(s.start)
		return
	}
	tooOften := fmt.Sprintf("it was started %d times in %.0f minutes, and is left off for now", maxStarts, startWindow.Minutes())
	if s.failure != tooOften {
		s.failure = tooOften
		s.begin(func() { s.reporter.emit(event.MCPFailed, tooOften) })
	}
}

// begin does a job in the background, since it serves every caller and must outlast one that gives up.
func (s *server) begin(job func()) {
	settled := make(chan struct{})
	s.settled = settled
	s.work.Go(func() {
		defer close(settled)
		job()
	})
}

func (s *server) start() {
	conn, tools, err := s.connect()
	if err != nil {
		s.fail(err)
		return
	}
	s.mu.Lock()
	s.conn, s.tools, s.failure = conn, tools, ""
	s.mu.Unlock()
	s.reporter.emit(event.MCPStarted, fmt.Sprintf("%d tool(s), protocol %s", len(tools), conn.session.InitializeResult().ProtocolVersion))
	s.work.Go(func() {
		select {
		case <-conn.ctx.Done():
			s.reporter.emit(event.MCPExited, conn.explain(nil))
		case <-s.life.Done():
		}
		conn.close()
	})
}

func (s *server) fail(err error) {
	if s.life.Err() != nil {
		return
	}
	text := s.reporter.secrets.String(err.Error())
	s.mu.Lock()
	s.failure = text
	s.givenUp = s.conn == nil && !errors.Is(err, sandbox.ErrLost)
	s.mu.Unlock()
	s.reporter.emit(event.MCPFailed, text)
}

// refresh reads a list that has changed. The old one stands if that fails.
func (s *server) refresh(conn *connection) {
	ctx, cancel := context.WithTimeout(s.life, s.startLimit())
	defer cancel()
	tools, err := s.list(ctx, conn)
	if err != nil {
		if conn.alive() && s.life.Err() == nil {
			s.reporter.warn("its changed tools could not be listed: " + conn.explain(err))
		}
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = tools
}

// connection returns a connection that was ready a moment ago, or an error in words for the model.
func (s *server) connection(ctx context.Context) (*connection, error) {
	select {
	case <-s.ensureReady():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	if conn.alive() {
		return conn, nil
	}
	return nil, fmt.Errorf("the MCP server %s is not running: %s", s.entry.Name, s.status().Detail)
}

func (s *server) offered() []Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.conn.alive() {
		return nil
	}
	return s.tools
}

func (s *server) allowRestart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.givenUp, s.starts = false, nil
}

func (s *server) status() event.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := event.Server{Name: s.entry.Name}
	switch {
	case s.off:
		status.State, status.Detail = event.ServerOff, "the profile denies MCP calls"
	case s.conn.alive():
		status.State = event.ServerReady
		for _, tool := range s.tools {
			status.Tools = append(status.Tools, tool.Name)
		}
	case !closed(s.settled):
		status.State = event.ServerStarting
	case s.failure != "":
		status.State, status.Detail = event.ServerFailed, s.failure
	default:
		status.State, status.Detail = event.ServerIdle, "it has ended, and starts again when it is next needed"
	}
	return status
}

func (s *server) close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.work.Wait()
}
