package session

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/session/chat"
)

// Entry is one change to what the model remembers. One field is set.
type Entry struct {
	Message *chat.Message `json:"message,omitempty"`
	Note    *Note         `json:"note,omitempty"`
	// Reset replaces the messages so far, when they are shortened or cleared.
	Reset *Reset `json:"reset,omitempty"`
}

// Reset holds the messages that a conversation goes on from.
type Reset struct {
	Messages []chat.Message `json:"messages"`
}

// Conversation is what a session's entries add up to.
type Conversation struct {
	// Messages may lack some that were damaged, and may end with calls that were never answered.
	Messages []chat.Message
	Notes    []Note
	Damaged  int
}

// Remember appends an entry to the conversation.
func (s *Session) Remember(entry Entry) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return os.ErrClosed
	}
	return storageError("save the conversation", s.history.append(s.secrets.Bytes(line)))
}

// Conversation returns what the model would be sent next.
func (p Paths) Conversation() (Conversation, error) { return p.conversation(true) }

// Transcript returns every message that was ever sent or received, as if nothing had been shortened or cleared.
func (p Paths) Transcript() (Conversation, error) { return p.conversation(false) }

// conversation adds up the entries. Unless applyResets is set, it passes over each Reset.
func (p Paths) conversation(applyResets bool) (Conversation, error) {
	var c Conversation
	reader := recordReader{use: func(line []byte) error {
		var entry Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			return errDamagedRecord
		}
		switch {
		case entry.Message != nil:
			c.Messages = append(c.Messages, *entry.Message)
		case entry.Note != nil:
			c.Notes = append(c.Notes, *entry.Note)
		case entry.Reset != nil:
			if applyResets {
				c.Messages = entry.Reset.Messages
			}
		default:
			return errDamagedRecord
		}
		return nil
	}}
	err := reader.read(context.Background(), filepath.Join(p.Dir, historyFile))
	c.Damaged = reader.damaged
	return c, err
}

// Note is something that save_memory keeps in the model's context.
type Note struct {
	Title   string   `json:"title"`
	Content string   `json:"content"`
	Tags    []string `json:"tags,omitempty"`
}
