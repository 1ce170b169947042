package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/runner"
)

const maxQueued = 20

// turn is an entry that is being carried out.
type turn struct {
	began    time.Time
	stop     context.CancelFunc
	stopping bool
	// prompt says that it went to the model.
	prompt bool
}

// background runs do off the screen's goroutine, and then its update. A panic there must not leave the terminal raw.
func (s *screen) background(do func() update) {
	s.work.Go(func() {
		defer func() {
			if r := recover(); r != nil {
				err := fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
				s.send(func() tea.Cmd { return s.leave(err) })
			}
		}()
		s.send(do())
	})
}

// open starts the session while the prompt already takes input.
func (s *screen) open() {
	asker := &asker{screen: s, turn: make(chan struct{}, 1)}
	s.conversation.cfg.Meanwhile = s.takePrompts
	s.background(func() update {
		if err := s.conversation.open(s.life, asker); err != nil {
			return func() tea.Cmd { return s.leave(err) }
		}
		session, folder := s.conversation.console.Session, s.conversation.folder
		s.send(func() tea.Cmd {
			s.session = session
			s.editor.Completer.Folder = folder
			s.changes.stale = true
			return nil
		})
		_, err := session.Ready(s.life)
		return func() tea.Cmd {
			s.ready = true
			if err != nil {
				return s.leave(err)
			}
			return nil
		}
	})
}

// submit queues what is written.
func (s *screen) submit() tea.Cmd {
	entry := s.editor.Take()
	switch {
	case strings.TrimSpace(entry.Text) == "":
		// There is nothing to send.
	case entry.Quits():
		return s.leave(nil)
	case len(s.queue) == maxQueued:
		s.editor.Set(entry)
		s.hint = fmt.Sprintf("%d entries are waiting already", maxQueued)
	default:
		s.editor.Remember(entry)
		s.queue = append(s.queue, entry)
	}
	return nil
}

// takePrompts hands the running turn the prompts at the head of the queue. A command, and what was entered after it,
// waits for the turn's end.
func (s *screen) takePrompts() (prompts []runner.Prompt) {
	taken := make(chan []command.Entry, 1)
	s.send(func() tea.Cmd {
		n := 0
		for n < len(s.queue) && s.queue[n].IsPrompt() {
			s.out.Echo(s.queue[n].Typed)
			n++
		}
		taken <- slices.Clone(s.queue[:n])
		s.queue = s.queue[n:]
		return nil
	})
	select {
	case entries := <-taken:
		for _, entry := range entries {
			s.conversation.store(entry)
			prompts = append(prompts, entry.Prompt())
		}
	case <-s.life.Done():
	}
	return prompts
}

// next starts whatever is due.
func (s *screen) next() {
	if s.session == nil {
		return
	}
	if s.turn == nil && len(s.queue) > 0 {
		s.begin(s.queue[0])
		s.queue = s.queue[1:]
	}
	s.recountIfDue()
}

func (s *screen) begin(entry command.Entry) {
	ctx, stop := context.WithCancel(s.life)
	s.turn = &turn{began: time.Now(), stop: stop, prompt: entry.IsPrompt()}
	s.out.Echo(entry.Typed)
	s.background(func() update {
		defer stop()
		s.conversation.do(ctx, entry)
		return func() tea.Cmd {
			s.turn = nil
			s.changes.stale = true
			return nil
		}
	})
}

// busy reports whether an entry is being carried out, or waits to be.
func (s *screen) busy() bool { return s.turn != nil || len(s.queue) > 0 }

// interrupt stops the turn, if there is one. What was queued is left in the history.
func (s *screen) interrupt() {
	if s.turn != nil {
		s.turn.stop()
		s.turn.stopping = true
	}
	if len(s.queue) > 0 {
		s.queue = nil
		s.hint = "The queued entries were not sent; Up recalls them"
	}
}
