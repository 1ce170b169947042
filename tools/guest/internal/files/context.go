//go:build linux

package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

const maxContextFile = 64_000

// Context returns the workspace's GEMINI.md and AGENTS.md, once if they say the same. One that cannot be read as
// text is left out, and so is a symlink that leaves the workspace: it could point into a folder that the user mounted.
func (t *Tools) Context() []wire.ContextFile {
	var found []wire.ContextFile
	for _, name := range []string{"GEMINI.md", "AGENTS.md"} {
		text := t.contextText(name)
		if strings.TrimSpace(text) != "" && !slices.ContainsFunc(found, func(f wire.ContextFile) bool { return f.Text == text }) {
			found = append(found, wire.ContextFile{Path: name, Text: text})
		}
	}
	return found
}

func (t *Tools) contextText(name string) string {
	resolved, err := t.resolve(name)
	if err != nil || !t.inWorkspace(resolved) {
		return ""
	}
	s, err := t.openSource(resolved)
	if err != nil {
		return ""
	}
	defer s.Close()
	text, whole, err := s.text(maxContextFile)
	if err != nil || plain.IsBinary(s.head) {
		return ""
	}
	if !whole {
		text += fmt.Sprintf("\n\n[This is the first %s of %s; read_file gives the rest.]", sizeText(maxContextFile), s.name)
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}
