package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner/internal/mcp"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// Config is what a session starts from. It is for this module's commands only.
type Config struct {
	sandbox.Config
	// Interactive says that the user reads each answer and can reply. Each prompt can then be undone.
	Interactive bool
	// ForClient says that an MCP client stands where the model would: no model is opened, and the client's
	// confirmation stands for ours.
	ForClient bool
	// Yes approves tool calls.
	Yes bool
	// Meanwhile, if it is set, takes what the user has written during a turn. It is asked after each step.
	Meanwhile func() []Prompt
	// MaxTurns and Timeout bound each prompt. Zero is DefaultMaxTurns, and no time limit.
	MaxTurns int
	Timeout  time.Duration
}

// Session is a sandbox's session with a model, the gate and the MCP servers added. Status may be called at any time,
// the calls of tools also beside each other, and the other methods one at a time. Text that it returns or emits came
// from a model or a container, and is hostile. It is for this module's commands only. Other programs use [Run].
type Session struct {
	*sandbox.Session
	cfg            Config
	gate           *gate
	memory         memory
	builtins       []tools.Declaration
	instructionLog instructionLog
	// servers is replaced with the profile.
	servers atomic.Pointer[mcp.Pool]
	// history and the model change only in the methods that are called one at a time.
	history history
	// pinnedSystem is the system prompt as it was last sent, or nil.
	pinnedSystem atomic.Pointer[string]
	// noSearch says that the model's key turned out to have no search.
	noSearch atomic.Bool

	mu    sync.Mutex
	model activeModel
	// pending has the notes that the model has yet to be told.
	pending []string
}

// Open returns while the container starts. It is for this module's commands only.
func Open(ctx context.Context, cfg Config) (*Session, error) {
	if cfg.Asker == nil {
		cfg.Asker = ask.Nobody{}
	}
	plan, err := sandbox.NewPlan(cfg.Config)
	if err != nil {
		return nil, err
	}
	s := &Session{cfg: cfg, builtins: tools.Builtin()}
	if err := s.prepare(ctx, plan); err != nil {
		return nil, errors.Join(err, plan.Abandon())
	}
	s.Session, err = sandbox.Launch(ctx, plan)
	if err != nil {
		return nil, err
	}
	s.gate = newGate(cfg, s.Events())
	s.history.record = s.Record()
	s.memory.record = s.Record()
	s.announceModel()
	s.startServers()
	s.AfterGrant(s.granted)
	if s.model.name != "" {
		// Close reports a disk that is full.
		_ = s.Record().Update(func(meta *session.Meta) { meta.Model = s.model.name })
	}
	return s, nil
}

// prepare opens the model and reads the conversation so far, so that a failure of either starts no container.
func (s *Session) prepare(ctx context.Context, plan *sandbox.Plan) (err error) {
	if !s.cfg.ForClient {
		s.model, err = openModel(ctx, plan.Policy.Model, plan.Policy.Workspace)
		if err != nil {
			return err
		}
	}
	if plan.Continued == nil {
		return nil
	}
	notices, err := s.restore(plan.Continued)
	plan.Notices = append(plan.Notices, notices...)
	return err
}

// restore reads a stored session's conversation, and returns what the user should know about its state.
func (s *Session) restore(record *session.Session) (notices []string, err error) {
	if s.cfg.Model == "" && strings.HasPrefix(record.Meta().Model, replay.Prefix) {
		notices = append(notices, "the session's replay does not come back, so your usual model takes over; --model chooses another")
	}
	stored, err := record.Conversation()
	if err != nil {
		return nil, err
	}
	if stored.Damaged > 0 {
		notices = append(notices, "skipped "+termtext.Count(stored.Damaged, "damaged record")+" of the conversation")
	}
	s.history.messages = mend(stored.Messages)
	s.memory.notes = withNotes(nil, stored.Notes...)
	if len(stored.Messages) > 0 {
		files := "The workspace is as you left it, apart from the user's own edits"
		if record.Meta().Discarded {
			files = "The user has discarded your pending changes and your commits"
		}
		s.Tell("This session was resumed in a new container. " + files + "; /tmp is empty and no background job is running.")
	}
	return notices, nil
}

// Status is a session in a few facts. It is for this module's commands only.
type Status struct {
	sandbox.Status
	// Context is the size of the last request in tokens, and Window the size that the model takes.
	Context, Window int64
	// ApprovesAll says that no tool call is asked about, because of --yes or an answer.
	ApprovesAll bool
	// Servers are the MCP servers, by name.
	Servers []event.Server
}

// Status never waits for the container.
func (s *Session) Status() Status {
	status := Status{Status: s.Session.Status(), Servers: s.servers.Load().Status(), ApprovesAll: s.gate.approvesAll() != ""}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.Context, status.Window = s.model.used, s.model.window
	return status
}

// Switch puts another profile in force, and tells the model. Ask the user first. After an error the old one holds.
func (s *Session) Switch(ctx context.Context, to policy.Resolved) error {
	if err := to.CheckModel(s.model.name); err != nil {
		return err
	}
	from := s.Policy().Profile
	s.servers.Load().Close()
	defer s.startServers()
	if err := s.Session.Switch(ctx, to); err != nil {
		return err
	}
	// An "always" was given with the old profile in mind.
	s.gate.forget()
	s.memory.expire()
	s.renewSystem()
	s.Tell(fmt.Sprintf("The user switched the profile from %s to %s; your instructions describe the new one. This is a "+
		"new container: /tmp is empty and no background job is running.", from.Name, to.Profile.Name))
	return nil
}

// Conclude ends the MCP servers, and then is [sandbox.Session.Conclude].
func (s *Session) Conclude(ctx context.Context, outcome error) (sandbox.Summary, error) {
	s.servers.Load().Close()
	return s.Session.Conclude(ctx, outcome)
}

// Stop ends the MCP servers, and then is [sandbox.Session.Stop].
func (s *Session) Stop(ctx context.Context) (sandbox.Summary, error) {
	s.servers.Load().Close()
	return s.Session.Stop(ctx)
}

// Close ends the MCP servers, and then is [sandbox.Session.Close].
func (s *Session) Close(ctx context.Context, outcome error) error {
	s.servers.Load().Close()
	return s.Session.Close(ctx, outcome)
}
