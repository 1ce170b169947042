package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/editor"
)

const (
	// burstGap is the pause after which typed text goes to the editor. Text that comes faster is a paste that the
	// terminal has not marked as one, and laying the editor out for each of its characters would take minutes.
	burstGap = 8 * time.Millisecond

	leaveHint = "Press Ctrl-C again to leave"
)

// typing is the text that has not reached the editor yet.
type typing struct {
	text []byte
	// last is when the user last wrote anything.
	last time.Time
}

// focused returns the editor that keys go to.
func (s *screen) focused() *editor.Editor {
	if s.question != nil && s.question.reason != nil {
		return s.question.reason
	}
	return s.editor
}

// noteTyping notes that the user is writing, and so not answering. A key that was held as a possible answer was the
// start of a word after all, and goes to the editor.
func (s *screen) noteTyping() {
	s.typing.last = time.Now()
	s.hint = ""
	if q := s.question; q != nil {
		if q.held != nil {
			s.insert(q.held.key)
		}
		q.armed = false
		q.held = nil
	}
}

// typed collects text until the typing pauses.
func (s *screen) typed(text string) tea.Cmd {
	s.noteTyping()
	first := len(s.typing.text) == 0
	if len(s.typing.text) <= editor.MaxEntry {
		s.typing.text = append(s.typing.text, text...)
	}
	if !first {
		return nil
	}
	return s.awaitPause(len(s.typing.text))
}

// awaitPause ends the burst if the collected text still has this size after burstGap, and otherwise waits again.
func (s *screen) awaitPause(size int) tea.Cmd {
	return after(burstGap, func() tea.Cmd {
		if now := len(s.typing.text); now > size {
			return s.awaitPause(now)
		}
		s.endBurst()
		return nil
	})
}

// endBurst hands the collected text to the editor.
func (s *screen) endBurst() {
	if text := string(s.typing.text); text != "" {
		s.typing.text = nil
		s.insert(text)
	}
}

func (s *screen) paste(text string) {
	s.noteTyping()
	s.endBurst()
	s.insert(text)
}

func (s *screen) insert(text string) {
	if err := s.focused().Insert(text); err != nil {
		s.out.Warn(err.Error())
	}
}

func (s *screen) key(key tea.KeyPressMsg) tea.Cmd {
	s.endBurst()
	hint := s.hint
	s.hint = ""
	if s.question != nil {
		if cmd, used := s.questionKey(key); used {
			return cmd
		}
	}
	switch name := key.String(); {
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l" && s.question == nil:
		// Inline, ClearScreen only draws the view afresh.
		return tea.Sequence(tea.Raw(ansi.EraseEntireScreen+ansi.CursorHomePosition), tea.ClearScreen)
	case name == "ctrl+o" && s.question == nil:
		if !s.out.Unfold() {
			s.hint = "There is no earlier call to show; /logs has the record"
		}
	case name == "esc":
		if !s.editor.CloseMenu() {
			s.interrupt()
		}
	case name == "ctrl+c":
		return s.cancel(hint == leaveHint)
	case name == "ctrl+d" && s.editor.Empty():
		return s.leave(nil)
	default:
		s.noteTyping()
		if s.editor.Key(key) {
			// Whoever has sent an entry is no longer in the middle of a word.
			s.typing.last = time.Time{}
			return s.submit()
		}
	}
	return nil
}

// cancel is Ctrl-C: it stops the turn, else clears the prompt, else leaves when it is pressed again.
func (s *screen) cancel(again bool) tea.Cmd {
	switch {
	case again:
		return s.leave(nil)
	case s.turn != nil && s.turn.stopping:
		s.hint = leaveHint
	case s.busy():
		s.interrupt()
	case !s.editor.Empty():
		s.editor.Remember(s.editor.Take())
	default:
		s.hint = leaveHint
	}
	return nil
}
