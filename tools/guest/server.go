//go:build linux

package guest

import (
	"fmt"
	"os"
	"sync"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/cgroup"
	"github.com/sandbox/sandbox/tools/guest/internal/fetch"
	"github.com/sandbox/sandbox/tools/guest/internal/files"
	"github.com/sandbox/sandbox/tools/guest/internal/limits"
	"github.com/sandbox/sandbox/tools/guest/internal/mirror"
	"github.com/sandbox/sandbox/tools/guest/internal/network"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
	"github.com/sandbox/sandbox/tools/guest/internal/shell"
	"github.com/sandbox/sandbox/tools/guest/internal/trace"
)

const (
	maxWaitingNotes = 16
	maxReaders      = 4
)

// server answers the host's requests, each on a goroutine of its own.
type server struct {
	session *wire.Session
	// events is the stream of the Setup, which carries all that belongs to no request.
	events  *wire.Stream
	notes   chan wire.Frames
	setup   wire.Setup
	hello   wire.Hello
	env     *variables
	table   *process.Table
	monitor *limits.Monitor
	network *network.Network
	// tracer is nil unless the host asked for a trace and the filter is in place.
	tracer  *trace.Tracer
	shell   *shell.Shell
	files   *files.Tools
	mirror  *mirror.Mirror
	fetcher *fetch.Fetcher
	// readers bounds the file tools that run at once, and with them the guest's threads and memory.
	readers chan struct{}
	// attaching lets one result with images or PDFs travel at a time: each side holds a second copy meanwhile.
	attaching sync.Mutex
}

func newServer(session *wire.Session, events *wire.Stream, setup wire.Setup, group *cgroup.Group, table *process.Table) *server {
	s := &server{
		session: session,
		events:  events,
		notes:   make(chan wire.Frames, maxWaitingNotes),
		setup:   setup,
		table:   table,
		files:   files.New(setup.Workspace, setup.Hidden),
		mirror:  mirror.New(wire.MirrorPath),
		fetcher: fetch.New(network.ProxyURL, setup.Authorities),
		readers: make(chan struct{}, maxReaders),
	}
	filtered := s.startNetwork()
	s.env = s.newVariables()
	s.monitor = limits.Watch(group, table, setup, s.note)
	s.shell = shell.New(setup, s.env.unattended, s.monitor, events)
	_, err := os.Lstat(setup.Probe)
	s.hello = s.survey(wire.Hello{Shell: s.shell.Path, ProbeFound: err == nil, Limits: group.Limits, Unfiltered: !filtered})
	return s
}

// note queues a line for the record, or drops it if the host is far behind.
func (s *server) note(kind wire.Kind, text string) {
	select {
	case s.notes <- wire.Frames{}.Add(kind, []byte(text[:min(len(text), wire.MaxNote)])):
	default:
	}
}

// serveEvents greets the host, and then keeps the first stream. A failed send means that the session is over.
func (s *server) serveEvents() {
	reply(s.events, nil, s.hello)
	kills := make(chan struct{})
	go func() {
		for {
			frame, err := s.events.Receive()
			if err != nil || frame.Kind != wire.KindKillAll {
				s.session.Fail(err)
				return
			}
			kills <- struct{}{}
		}
	}()
	for {
		select {
		case note := <-s.notes:
			_ = s.events.Send(note)
		case <-kills:
			s.table.KillAll()
			s.shell.EndJobs()
			s.tracer.Flush()
			for len(s.notes) > 0 {
				_ = s.events.Send(<-s.notes)
			}
			_ = s.events.Send(wire.Frames{}.Add(wire.KindKillAll))
		}
	}
}

func (s *server) acceptRequests() {
	for {
		stream, err := s.session.Accept()
		if err != nil {
			return
		}
		go s.serve(stream)
	}
}

func (s *server) serve(stream *wire.Stream) {
	defer stream.Close()
	request, err := readRequest(stream)
	switch {
	case err != nil: // the host gave up
	case request.Op == wire.OpCall || request.Op == wire.OpPlan || request.Op == wire.OpCommit:
		s.serveTool(stream, request)
	case request.Op == wire.OpContext:
		s.serveContext(stream, request.Context)
	case request.Op == wire.OpExec && request.Exec != nil:
		s.serveExec(stream, request.ToolID, *request.Exec)
	case request.Op == wire.OpControl && request.Control != nil:
		s.control(*request.Control)
		reply(stream, nil, wire.Reply{})
	case request.Op == wire.OpDial:
		serveDial(stream, request.Port)
	case request.Op == wire.OpExpect:
		s.network.Expect(uint16(request.Port))
		reply(stream, nil, wire.Reply{})
	case request.Op == wire.OpUseAuthorities:
		s.env.authoritiesIdle.Store(false)
		reply(stream, nil, wire.Reply{})
	case request.Op == wire.OpHeartbeat:
		serveHeartbeat(stream)
	case request.Op == wire.OpList || request.Op == wire.OpPush || request.Op == wire.OpPull:
		s.serveMirror(stream, request)
	case request.Op == wire.OpSurvey:
		s.tracer.FilesArrived()
		reply(stream, nil, s.survey(s.hello))
	default:
		reply(stream, nil, wire.Reply{Error: fmt.Sprintf("the guest does not know the request %q", request.Op)})
	}
}

// reply sends frames and then the answer. A failure to send means that nobody waits for it any more.
func reply(stream *wire.Stream, frames wire.Frames, answer any) {
	all, err := frames.AddJSON(wire.KindReply, answer)
	if err != nil {
		all, _ = frames.AddJSON(wire.KindReply, wire.Reply{Error: "The answer is too large: " + err.Error() + ". Ask for less at once."})
	}
	_ = stream.Send(all)
}
