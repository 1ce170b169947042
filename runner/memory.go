package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/tools"
)

// maxMemory bounds the notes, which every request carries whole.
const maxMemory = 64 << 10

var errMemoryFull = fmt.Errorf("the notes would pass their limit of %d KiB; save a shorter one, or replace one by using its title", maxMemory>>10)

// memory is what stays in the model's context whatever happens to the history.
type memory struct {
	record *session.Session

	mu sync.Mutex
	// instructions are the user's and those at the top of the workspace, or nil before they are read.
	instructions *string
	notes        []session.Note
	// opening is how things stood when the model began, or empty before that.
	opening string
}

// Memory returns the instruction files and the notes as the model sees them. refresh reads the files again.
func (s *Session) Memory(ctx context.Context, refresh bool) (string, error) {
	m := &s.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if refresh || m.instructions == nil {
		text, err := s.readInstructions(ctx)
		if err != nil {
			return "", err
		}
		m.instructions = &text
		s.renewSystem()
	}
	return *m.instructions + m.record.Secrets().String(formatNotes(m.notes)), nil
}

// expire has the instruction files and the opening facts read again when they are next needed.
func (m *memory) expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.instructions, m.opening = nil, ""
}

// Remember adds a note of the user's.
func (s *Session) Remember(note session.Note) error {
	if err := s.addNote(note); err != nil {
		return err
	}
	if s.pinnedSystem.Load() != nil {
		s.Tell("The user saved a note for you to keep in mind: " + note.Content)
	}
	return nil
}

// addNote stores a note, which joins the system prompt when that is next written.
func (s *Session) addNote(note session.Note) error {
	m := &s.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	notes := withNotes(m.notes, note)
	if len(formatNotes(notes)) > maxMemory {
		return errMemoryFull
	}
	if err := m.record.Remember(session.Entry{Note: &note}); err != nil {
		return err
	}
	m.notes = notes
	return nil
}

// withNotes returns notes and more, each of which replaces an earlier one of its title.
func withNotes(notes []session.Note, more ...session.Note) []session.Note {
	notes = slices.Clone(notes)
	for _, note := range more {
		notes = slices.DeleteFunc(notes, func(old session.Note) bool { return old.Title == note.Title })
		notes = append(notes, note)
	}
	return notes
}

func (s *Session) saveMemory(args tools.SaveMemory) (tools.Result, error) {
	err := s.addNote(session.Note(args))
	if errors.Is(err, errMemoryFull) {
		return tools.Result{Error: "Not saved: " + err.Error() + "."}, nil
	}
	return tools.Result{Output: "Saved. The note stays with you for this session, even through a summary; one with the same title replaces it."}, err
}

func formatNotes(notes []session.Note) string {
	if len(notes) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n# Saved notes\n")
	for _, note := range notes {
		fmt.Fprintf(&b, "\n## %s\n", note.Title)
		if len(note.Tags) > 0 {
			fmt.Fprintf(&b, "Tags: %s\n", strings.Join(note.Tags, ", "))
		}
		b.WriteString(note.Content + "\n")
	}
	return b.String()
}
