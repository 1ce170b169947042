package sandbox

import (
	"slices"
	"strings"
	"sync"
)

// A container can cause any number of notes, so they are bounded.
const (
	// maxRefusalNotes is lower than maxNotes, so that a flood of refusals leaves room for news of the container itself.
	maxRefusalNotes = 12
	maxNotes        = 24
	// maxHints bounds the different hints that the user is shown.
	maxHints = 12
)

// notes is what the model has not been told yet.
type notes struct {
	mu      sync.Mutex
	waiting []string
	// shownHints has the hints that the user has seen.
	shownHints []string
}

func (n *notes) add(text string) { n.addWithin(maxNotes, text) }

// addRefusal is add for a note about a refused connection.
func (n *notes) addRefusal(text string) { n.addWithin(maxRefusalNotes, text) }

// addWithin adds a note, unless it is waiting already or limit notes are.
func (n *notes) addWithin(limit int, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.waiting) < limit && !slices.Contains(n.waiting, text) {
		n.waiting = append(n.waiting, text)
	}
}

// take removes and returns all notes.
func (n *notes) take() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := n.waiting
	n.waiting = nil
	return taken
}

// takeAbout removes and returns the note that mentions subject, or "".
func (n *notes) takeAbout(subject string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.IndexFunc(n.waiting, func(note string) bool { return strings.Contains(note, subject) })
	if i < 0 {
		return ""
	}
	note := n.waiting[i]
	n.waiting = slices.Delete(n.waiting, i, i+1)
	return note
}

// isNewHint reports whether the user should be shown a hint, and then remembers that they were.
func (n *notes) isNewHint(hint string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.shownHints) >= maxHints || slices.Contains(n.shownHints, hint) {
		return false
	}
	n.shownHints = append(n.shownHints, hint)
	return true
}
