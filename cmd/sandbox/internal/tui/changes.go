package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/internal/workspace"
)

// recountTime spaces out the counts of changed files during a turn, since each looks at the whole workspace.
const recountTime = 2 * time.Second

// changes is the latest count of the session's changed files, for the status line.
type changes struct {
	files   int
	pending bool

	// counting says that a count is under way, and stale that another is needed at once.
	counting, stale bool
	counted         time.Time
	// results is the number of tool calls that had finished when the latest count began.
	results int
}

// recountIfDue counts again after each turn. During one, it does so after a tool call, if the last count is old or the
// user has a question to answer.
func (s *screen) recountIfDue() {
	c := &s.changes
	results := s.out.Results()
	mayHaveChanged := results != c.results
	worthALook := s.question != nil || time.Since(c.counted) > recountTime
	due := c.stale || (mayHaveChanged && worthALook)
	if c.counting || !due {
		return
	}
	c.counting = true
	c.stale = false
	c.results = results
	s.recount()
}

func (s *screen) recount() {
	session := s.session
	s.editor.Completer.Hides = workspace.Hides(session.Status().Policy.Profile.Workspace)
	s.background(func() update {
		now, err := session.Workspace().Changes(s.life)
		if err == nil {
			now.Close()
		}
		return func() tea.Cmd {
			s.changes.counting = false
			s.changes.counted = time.Now()
			// After an error the last count stands; /diff reports the cause.
			if err == nil {
				s.changes.files = len(now.Files)
				s.changes.pending = now.Pending
				s.editor.Completer.Changed = now.Files
			}
			return nil
		}
	})
}
