// Package editor is the prompt of an interactive session, on the host: several lines, history, pastes and completion.
// It distrusts file names, pasted text and the stored history, and shows none of them raw.
package editor

import (
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Editor holds one entry while it is being written.
type Editor struct {
	area   textarea.Model
	style  termtext.Style
	pastes pastes

	// Completer and the history are optional.
	Completer *Completer
	menu      menu
	past      []command.Entry
	// recalled counts how far back in past the text is from, and draft is what was being written before.
	recalled int
	draft    command.Entry
}

// New returns an empty editor.
func New(style termtext.Style, placeholder string) *Editor {
	area := textarea.New()
	area.Placeholder = placeholder
	area.ShowLineNumbers = false
	// The text area's own limits are lifted. Insert keeps an entry within MaxEntry.
	area.CharLimit = 0
	area.MaxWidth = 0
	area.MaxContentHeight = 1 << 20
	area.DynamicHeight = true
	area.MinHeight = 1
	// These two would run a clipboard program on the host; the terminal's own copy and paste do the job.
	area.KeyMap.Paste.SetEnabled(false)
	area.KeyMap.CopySelection.SetEnabled(false)
	look := textarea.StyleState{Placeholder: lipgloss.NewStyle().Faint(bool(style)), Selection: lipgloss.NewStyle().Reverse(true)}
	area.SetStyles(textarea.Styles{Focused: look, Blurred: look, Cursor: textarea.CursorStyle{Blink: true}})
	area.SetVirtualCursor(false)
	area.SetPromptFunc(2, func(line textarea.PromptInfo) string {
		if line.LineNumber > 0 {
			return "  "
		}
		return style.Cyan("❯ ")
	})
	area.Focus()
	area.SetHeight(1)
	return &Editor{area: area, style: style}
}

// Resize gives the editor its width and its greatest height.
func (e *Editor) Resize(width, height int) {
	e.area.MaxHeight = max(height, 1)
	e.area.SetWidth(max(width, 4))
	e.settle()
}

// settle has the text area work out its height and scroll to the cursor.
func (e *Editor) settle() { e.area, _ = e.area.Update(nil) }

// Empty reports whether nothing is written.
func (e *Editor) Empty() bool { return e.area.Value() == "" }

// Insert puts text at the cursor. It fails if the entry would pass its size limit.
func (e *Editor) Insert(text string) error {
	text, err := e.pastes.shrink(text, e.area.Value())
	if err != nil {
		return err
	}
	e.area, _ = e.area.Update(tea.PasteMsg{Content: text})
	e.suggest()
	return nil
}

// Take returns what is written, and empties the editor.
func (e *Editor) Take() command.Entry {
	entry := e.entry()
	e.Set(command.Entry{})
	e.recalled = 0
	return entry
}

func (e *Editor) entry() command.Entry {
	return command.Entry{Typed: e.area.Value(), Text: e.pastes.expand(e.area.Value())}
}

// Set replaces what is written.
func (e *Editor) Set(entry command.Entry) {
	e.area.SetValue(e.pastes.restore(entry))
	e.settle()
	e.menu = menu{}
}

// Key acts on a key that is no text, and reports whether it sends the entry.
func (e *Editor) Key(key tea.KeyPressMsg) (send bool) {
	if e.menuKey(key.String()) {
		return false
	}
	line := e.area.LineInfo()
	onFirstRow := e.area.Line() == 0 && line.RowOffset == 0
	onLastRow := e.area.Line() == e.area.LineCount()-1 && line.RowOffset >= line.Height-1
	switch name := key.String(); {
	case name == "enter" && strings.HasSuffix(e.beforeCursor(), `\`):
		e.erase(1)
		fallthrough
	case name == "ctrl+j" || name == "shift+enter" || name == "alt+enter":
		key = tea.KeyPressMsg{Code: tea.KeyEnter}
	case name == "enter":
		return true
	case (name == "up" || name == "ctrl+p") && onFirstRow:
		e.recall(1)
		return false
	case (name == "down" || name == "ctrl+n") && onLastRow:
		e.recall(-1)
		return false
	case name == "backspace":
		// A paste's label goes as a whole. The key itself erases its last character.
		if label := e.pastes.labelEnding(e.beforeCursor()); label != "" {
			e.erase(len(label) - 1)
		}
	}
	e.area, _ = e.area.Update(key)
	e.suggest()
	return false
}

// beforeCursor returns the cursor's line up to the cursor.
func (e *Editor) beforeCursor() string {
	line := []rune(strings.Split(e.area.Value(), "\n")[e.area.Line()])
	return string(line[:min(e.area.Column(), len(line))])
}

// erase removes n characters before the cursor.
func (e *Editor) erase(n int) {
	end := max(e.area.Column()-n, 0)
	for e.area.Column() > end {
		e.area, _ = e.area.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
}

// Remember adds entries to those that Up recalls.
func (e *Editor) Remember(entries ...command.Entry) {
	for _, entry := range entries {
		if last := len(e.past) - 1; last >= 0 {
			previous := e.past[last].Text
			// An entry replaces one that it repeats. A large one is kept only while it is the latest.
			if previous == entry.Text || len(previous) > maxStored {
				e.past = e.past[:last]
			}
		}
		e.past = append(e.past, entry)
	}
	e.past = layout.Last(e.past, maxEntries)
}

// recall goes one entry back in the history for a step of 1, and one forward for -1.
func (e *Editor) recall(step int) {
	back := e.recalled + step
	if back < 0 || back > len(e.past) {
		return
	}
	if e.recalled == 0 {
		e.draft = e.entry()
	}
	e.recalled = back
	if back == 0 {
		e.Set(e.draft)
	} else {
		e.Set(e.past[len(e.past)-back])
	}
}

// View returns the editor's rows, and the cursor's place in them.
func (e *Editor) View() ([]string, *tea.Cursor) {
	return strings.Split(e.area.View(), "\n"), e.area.Cursor()
}
