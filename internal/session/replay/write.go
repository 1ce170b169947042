package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/termtext"
)

// version is raised when a file would no longer play the same in an older release.
const version = 1

type file struct {
	Version   int    `json:"version"`
	Workspace string `json:"workspace,omitempty"`
	Turns     []turn `json:"turns"`
}

type turn struct {
	Text  string `json:"text,omitempty"`
	Calls []call `json:"calls,omitempty"`
}

type call struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args,omitempty"`
}

// Write writes the model's turns of a session that ran in workspace as a replay file, which also plays in a folder at
// another path. Prompts, thoughts and results are left out.
func Write(w io.Writer, history []chat.Message, workspace string) error {
	f := file{Version: version, Workspace: workspace}
	for _, message := range history {
		if message.Role != chat.Assistant {
			continue
		}
		t := turn{Text: message.Text()}
		for _, c := range message.Calls() {
			if c.Malformed == "" { // such a call never ran
				t.Calls = append(t.Calls, call{Name: c.Name, Args: c.Args})
			}
		}
		// A turn whose calls were all malformed is left out whole: its text alone would end the replayed task early.
		onlyMalformed := len(t.Calls) == 0 && len(message.Calls()) > 0
		if !onlyMalformed && (t.Text != "" || len(t.Calls) > 0) {
			f.Turns = append(f.Turns, t)
		}
	}
	if len(f.Turns) == 0 {
		return errors.New("the session has no turn of a model to replay")
	}
	var line, indented bytes.Buffer
	if err := termtext.WriteJSON(&line, f); err != nil {
		return fmt.Errorf("encode the replay: %w", err)
	}
	if err := json.Indent(&indented, line.Bytes(), "", "  "); err != nil {
		return fmt.Errorf("encode the replay: %w", err)
	}
	if _, err := indented.WriteTo(w); err != nil {
		return fmt.Errorf("write the replay: %w", err)
	}
	return nil
}
