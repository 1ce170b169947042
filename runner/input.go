package runner

import (
	"context"
	"errors"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/tools"
)

// Prompt is what the user says. It is for this module's commands only.
type Prompt struct {
	Text string
	// Files are paths and globs whose content goes along, through read_many_files.
	Files []string

	// continues says that the prompt belongs to the last one's task, which has taken turnsUsed turns so far.
	continues bool
	turnsUsed int
}

// begin puts the prompt in the history, after what the model has yet to be told.
func (s *Session) begin(ctx context.Context, prompt Prompt) error {
	text := s.Record().Secrets().String(prompt.Text)
	if strings.TrimSpace(text) == "" {
		return fault.New(fault.Usage, errors.New("the task is empty"), "Say what the model should do.")
	}
	s.Events().Emit(event.Message{Role: event.RoleUser, Text: text})
	if s.Record().Meta().Task == "" {
		if err := s.Record().Update(func(meta *session.Meta) { meta.Task = session.Title(text) }); err != nil {
			return err
		}
	}
	if s.cfg.Interactive {
		s.FlowIn(ctx)
	}
	if s.Policy().Profile.Workspace.Mode == profiles.Review {
		if err := s.Workspace().Checkpoint(ctx); err != nil {
			s.Events().Warn("this turn cannot be undone: " + err.Error())
		}
	}
	message := chat.Say(chat.User, text)
	if len(prompt.Files) > 0 {
		parts, err := s.attach(ctx, prompt.Files)
		if err != nil {
			return err
		}
		message.Parts = append(message.Parts, parts...)
	}
	if notes := s.takeNotes(); notes != "" {
		message.Parts[0].Text = notes + "\n\n" + text
	}
	if !prompt.continues {
		s.history.request = text
	}
	return s.history.addPrompt(message)
}

// attach returns the files that a prompt names, with the instructions of their folders.
func (s *Session) attach(ctx context.Context, paths []string) ([]chat.Part, error) {
	files, err := s.CallAsUser(ctx, tools.ReadManyFiles{Paths: paths})
	if err != nil {
		return nil, err
	}
	// The top folder's are read first, so that none of them is sent twice.
	if _, err := s.Memory(ctx, false); err != nil {
		return nil, err
	}
	nested, err := s.nestedInstructions(ctx, wire.FilesIn(files.Output))
	if err != nil {
		return nil, err
	}
	annotate(&files, nested)
	parts := []chat.Part{{Text: "\n\nThe files that I named:\n\n" + files.Output + files.Error}}
	for _, media := range files.Media {
		parts = append(parts, chat.Part{Media: &media})
	}
	return parts, nil
}

// interject adds what the user has written during a step. It is a message of its own, since text in a result could
// be a file's.
func (s *Session) interject(ctx context.Context) error {
	if s.cfg.Meanwhile == nil {
		return nil
	}
	var texts, files []string
	for _, prompt := range s.cfg.Meanwhile() {
		texts = append(texts, prompt.Text)
		files = append(files, prompt.Files...)
	}
	if len(texts) == 0 {
		return nil
	}
	s.Tell("The user wrote this while you were working. Heed it, and go on with the task unless it says otherwise.")
	earlier := s.history.request
	if err := s.begin(ctx, Prompt{Text: strings.Join(texts, "\n\n"), Files: files}); err != nil {
		return err
	}
	s.history.request = earlier + "\n\n" + s.history.request
	return nil
}
