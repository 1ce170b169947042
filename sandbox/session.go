package sandbox

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/publish"
)

// Session is one open session: its record, its timeline, its workspace and gateway, and a container that is replaced
// whenever it dies. Methods may be called from any goroutine, and those that need the container wait for it. Whatever
// they return came from a container and is hostile. It is for this module's commands only. Other programs use [Sandbox].
type Session struct {
	cfg      Config
	record   *session.Session
	timeline *timeline
	// sink puts an event on the timeline.
	sink   event.Sink
	opened time.Time

	// user is that of --user, or nil.
	user *nofollow.Owner

	origin origin
	// installsOn is set in a session that installs an agent. It is the image of the session that the agent is for.
	installsOn *images.Image
	engine     engine.Engine
	// remote is nil unless the engine is remote.
	remote *remote
	ports  *publish.Ports
	socket socket
	notes  notes
	// notedKinds has the kinds of toolchain that noteToolchains has looked at.
	notedKinds sync.Map
	busy       activity
	// warnedOfCommits says that the user was warned that commits cannot be saved. Saving is tried often, and warns once.
	warnedOfCommits atomic.Bool
	// life ends with Stop, and bounds all that goes on in the background.
	life context.Context
	end  context.CancelFunc
	// reaped closes when the stray containers of other sessions are gone.
	reaped chan struct{}
	// afterCrash says that the session's last host died with a container, or while it asked for one.
	afterCrash bool
	// closed says that the record has been let go of.
	closed atomic.Bool

	// replacing is held while one container gives way to the next, and by Stop.
	replacing sync.Mutex
	stopped   *stopResult

	mu        sync.Mutex
	stage     stage
	container *container
	stats     session.Stats
	// afterGrant, if set, is told of each host that Grant allows.
	afterGrant func(entry string)
	// verdict is that of the last check since the session was opened.
	verdict *session.Check
}

// stage is all that is prepared for one policy. It outlasts the containers that run under that policy, and a switch of
// profile replaces it.
type stage struct {
	policy    policy.Resolved
	image     images.Image
	workspace *workspace.Workspace
	network   *network
	services  []servicePlan
	agent     agentSetup
}

func newSession(ctx context.Context, cfg Config, record *session.Session) *Session {
	if cfg.Asker == nil {
		cfg.Asker = ask.Nobody{}
	}
	if cfg.Progress == nil {
		cfg.Progress = io.Discard
	}
	s := &Session{cfg: cfg, record: record, opened: time.Now(), stats: record.Meta().Stats, reaped: make(chan struct{})}
	s.timeline = newTimeline(record, cfg.Events)
	s.sink = s.timeline.add
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.listen()
	return s
}

// current returns the stage in force and its container, which may still be starting or may have ended.
func (s *Session) current() (stage, *container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stage, s.container
}

func (s *Session) setCurrent(st stage, c *container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage, s.container = st, c
}

// Status is a session in a few facts. It is for this module's commands only.
type Status struct {
	ID     string
	Policy policy.Resolved
	Engine string
	Image  string
	// Model is the name of the last model that worked in the session, if any has.
	Model string
	Stats session.Stats
	// Hidden lists the hidden paths, relative to the workspace.
	Hidden []string
	// Env has the gateway's variables for the container, the credentials' placeholders among them.
	Env []string
	// Grants are the hosts allowed for this session beyond the profile's.
	Grants []string
}

// Status returns what is in force. It does not wait for the container.
func (s *Session) Status() Status {
	st, _ := s.current()
	meta := s.record.Meta()
	return Status{
		ID: meta.ID, Policy: st.policy, Engine: s.engine.Info().Name, Image: st.image.Name, Model: meta.Model, Stats: s.Stats(),
		Hidden: st.workspace.Hidden(), Env: st.network.gateway.Env(), Grants: st.network.gateway.Grants(),
	}
}

// Policy returns the policy in force.
func (s *Session) Policy() policy.Resolved {
	st, _ := s.current()
	return st.policy
}

// Workspace returns the workspace under the profile in force.
func (s *Session) Workspace() *workspace.Workspace {
	st, _ := s.current()
	return st.workspace
}

// Record returns the session on disk.
func (s *Session) Record() *session.Session { return s.record }

// Events returns the sink that puts an event on the session's timeline.
func (s *Session) Events() event.Sink { return s.sink }

// Stats returns the work of all the session's runs so far.
func (s *Session) Stats() session.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Millis += time.Since(s.opened).Milliseconds()
	return stats
}

// Count adds to the session's Stats.
func (s *Session) Count(change func(*session.Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stats)
}
