package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/control"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// unjoinable are the sessions whose result must come from their own commands alone.
var unjoinable = []session.Kind{session.KindSetup, session.KindVet, session.KindCheck}

// socket is how the user's other processes reach a session.
type socket struct {
	server *control.Server
	// err says why there is no server.
	err       error
	questions *control.Questions
	// launched closes when the session has a stage.
	launched chan struct{}
	// ending ends when the session begins to shut down, and with it the commands that have joined.
	ending context.Context
	end    context.CancelFunc
	// halted ends when `sandbox stop` asks, and with it all work.
	halted context.Context
	halt   context.CancelFunc
}

// listen opens the socket before the launch, so that `sandbox stop` can end a long one.
func (s *Session) listen() {
	sock := &s.socket
	sock.questions = control.NewQuestions(s.noteQuestion)
	sock.launched = make(chan struct{})
	sock.ending, sock.end = context.WithCancel(context.Background())
	sock.halted, sock.halt = context.WithCancel(context.Background())
	sock.server, sock.err = control.Listen(s.record.Paths, control.Handlers{
		Allow: s.allowFromOutside, Stop: s.stopFromOutside, Exec: s.join, Questions: sock.questions,
	})
	if sock.err != nil {
		sock.err = fault.New(fault.Startup, fmt.Errorf("other terminals cannot reach this session: %w", sock.err),
			"Set XDG_STATE_HOME to a folder on a local disk.")
	}
}

// serveOthers lets the requests through that need a launched session.
func (s *Session) serveOthers() {
	close(s.socket.launched)
	if s.socket.err != nil {
		s.sink.Warn(s.socket.err.Error())
	}
}

// awaitLaunch returns an error unless the session is between its launch and its shutting down.
func (s *Session) awaitLaunch(ctx context.Context) error {
	select {
	case <-s.socket.launched:
	case <-ctx.Done():
	}
	if ctx.Err() != nil || s.socket.ending.Err() != nil {
		return s.endingError()
	}
	return nil
}

func (s *Session) endingError() error {
	ref := s.record.Meta().Ref()
	return fault.New(fault.Failed, fmt.Errorf("session %s is ending, and all its commands with it", ref),
		fmt.Sprintf("Its changes are kept. After `sandbox wait %[1]s`, --resume %[1]s continues it.", ref))
}

func (s *Session) allowFromOutside(ctx context.Context, entry string) error {
	if err := s.awaitLaunch(ctx); err != nil {
		return err
	}
	return s.Grant(entry)
}

func (s *Session) stopFromOutside() error {
	if s.cfg.Kind == session.KindLibrary {
		return fault.New(fault.Failed, fmt.Errorf("session %s belongs to a program that uses sandbox as a library", s.record.Meta().Ref()),
			"End that program, and the session ends with it.")
	}
	if s.cfg.OnStop != nil {
		s.cfg.OnStop()
	}
	s.socket.halt()
	return nil
}

// join runs a command of another terminal, which gets the notices, warnings and refusals of that time as events.
func (s *Session) join(ctx context.Context, cmd wire.Command, events event.Sink) (int, error) {
	if slices.Contains(unjoinable, s.cfg.Kind) {
		return 0, fault.New(fault.Usage, fmt.Errorf("session %s cannot be joined, because the result of a %s must come from its own commands alone",
			s.record.Meta().Ref(), s.cfg.Kind), "`sandbox attach "+s.record.Meta().Ref()+"` shows what it does.")
	}
	if err := s.awaitLaunch(ctx); err != nil {
		return 0, err
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	stopKilling := context.AfterFunc(s.socket.ending, kill)
	defer stopKilling()
	stopWatching := s.timeline.watch(events)
	defer stopWatching()
	line := s.title(commandLine(cmd.Argv))
	// Only `ls` reads this, and the journal reports a disk that is full.
	_ = s.record.Update(func(meta *session.Meta) { meta.LatestCommand = line })
	code, err := s.exec(ctx, cmd, true)
	sessionEnds := s.socket.ending.Err() != nil || s.socket.halted.Err() != nil || errors.Is(err, ErrClosed)
	if err != nil && sessionEnds {
		err = s.endingError()
	}
	return code, err
}

// Questions returns the asker whose questions wait for `sandbox attach`.
func (s *Session) Questions() (ask.Asker, error) { return s.socket.questions, s.socket.err }

// noteQuestion records that a question waits, or with nil that none does.
func (s *Session) noteQuestion(q *ask.Question) {
	var title string
	if q != nil {
		title = s.title(q.Title)
		s.sink.Notice(control.WaitingNotice(s.record.Meta().Ref(), title))
	}
	// Only `ls` reads this, and the journal reports a disk that is full.
	_ = s.record.Update(func(meta *session.Meta) { meta.Question = title })
}

// title returns text as the session's record keeps it: short, and without secrets.
func (s *Session) title(text string) string { return session.Title(s.record.Secrets().String(text)) }

// commandLine is a command as lists of sessions show it.
func commandLine(argv []string) string {
	if slices.Equal(argv, []string{wire.InteractiveShell}) {
		return "shell"
	}
	return strings.Join(argv, " ")
}
