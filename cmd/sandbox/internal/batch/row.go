package batch

import (
	"cmp"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// row is an entry that is running. The view's lock guards it.
type row struct {
	view                 *view
	name, session, doing string
	began                time.Time
	// printed counts the lines of each label that it has printed.
	printed map[string]int
}

// show is the event.Sink of the row's session.
func (r *row) show(e event.Event) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	switch {
	case e.Profile != nil:
		r.session = e.Profile.Session
	case e.Tool != nil && e.Tool.Phase == event.PhaseCall:
		r.doing = termtext.Short(e.Tool.Name+" "+e.Tool.Subject, 200)
	case e.Message != nil && e.Message.Role == event.RoleWarning:
		r.doing = termtext.Short(e.Message.Text, 200)
		r.printLine("warning", termtext.Short(e.Message.Text, 500))
	case e.Message != nil && e.Message.Role != event.RoleNotice:
		r.doing = "the model is at work"
	case e.Network != nil && !e.Network.Allowed:
		r.printLine("refused", termtext.Short(e.Network.Explain(), 300))
	}
}

// printLine prints a line about the row, but only so many with one label, so that no entry crowds out the others. It needs
// the lock.
func (r *row) printLine(label, text string) {
	const maxLines = 10
	prefix := r.view.style.Yellow(label+": ") + r.name + ": "
	if r.printed[label] == maxLines || !r.view.printOnce(prefix, text) {
		return
	}
	r.printed[label]++
	if r.printed[label] == maxLines {
		r.view.print(prefix + "any more of these are only in `sandbox logs`")
	}
}

func (r *row) setDoing(text string) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	r.doing = cmp.Or(text, r.doing)
}

// Write takes the progress of the row's clone, pull, build or set-up.
func (r *row) Write(data []byte) (int, error) {
	r.setDoing(termtext.Short(lastLine(string(data)), 200))
	return len(data), nil
}
