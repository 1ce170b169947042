package editor

import (
	"fmt"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
)

// menu offers replacements for the word before the cursor.
type menu struct {
	word     string
	choices  []choice
	selected int
	// moved says that the user has picked the selected one.
	moved bool
}

// choice is a completion. Its text holds no control character, and ends with a blank unless more can follow.
type choice struct{ text, about string }

func (e *Editor) suggest() {
	e.menu = menu{}
	if e.Completer != nil {
		e.menu.word, e.menu.choices = e.Completer.complete(e.beforeCursor(), e.area.Line() == 0)
	}
}

// CloseMenu hides the completions, and reports whether there were any.
func (e *Editor) CloseMenu() bool {
	open := len(e.menu.choices) > 0
	e.menu = menu{}
	return open
}

func (e *Editor) menuKey(name string) (used bool) {
	m := &e.menu
	n := len(m.choices)
	switch {
	case n == 0:
		return false
	case name == "down" || name == "ctrl+n":
		m.selected = (m.selected + 1) % n
		m.moved = true
	case name == "up" || name == "ctrl+p" || name == "shift+tab":
		m.selected = (m.selected + n - 1) % n
		m.moved = true
	case name == "tab", name == "enter" && (m.moved || m.unfinished()):
		text := m.choices[m.selected].text
		e.erase(utf8.RuneCountInString(m.word))
		e.area, _ = e.area.Update(tea.PasteMsg{Content: text})
		e.suggest()
	default:
		return false
	}
	return true
}

// unfinished reports whether the word is only the start of a command or a path, which Enter completes and does not send.
func (m menu) unfinished() bool {
	for _, c := range m.choices {
		if strings.TrimRight(c.text, " /") == strings.TrimSuffix(m.word, "/") {
			return false
		}
	}
	// A slash alone starts a command, and one at the end of a longer word makes it a whole folder.
	isFolder := len(m.word) > 1 && strings.HasSuffix(m.word, "/")
	return m.word != "" && !isFolder
}

// Menu returns at most height rows of completions.
func (e *Editor) Menu(height int) []string {
	m := e.menu
	first := max(m.selected-height+1, 0)
	var rows []string
	for i, c := range m.choices[first:min(first+height, len(m.choices))] {
		text, about := fmt.Sprintf("%-11s", layout.Clean(c.text)), e.style.Dim(c.about)
		if first+i == m.selected {
			rows = append(rows, e.style.Cyan("▸ "+text)+about)
		} else {
			rows = append(rows, "  "+text+about)
		}
	}
	return rows
}
