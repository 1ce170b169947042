package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/wire"
)

func usualInstructionNames() []string { return []string{"GEMINI.md", "AGENTS.md"} }

// UserInstructions returns the user's own GEMINI.md and AGENTS.md with what they import, once each. Only files of the
// settings folder count, since a container may have written any other. What cannot be read comes with the reason.
func (r Resolved) UserInstructions() []wire.ContextFile {
	if r.Dirs.Config == "" {
		return nil
	}
	c := userInstructions{folder: r.Dirs.Config, seen: map[string]bool{}}
	for _, name := range usualInstructionNames() {
		c.add(filepath.Join(c.folder, name), 0)
	}
	return c.files
}

// userInstructions collects the files of UserInstructions.
type userInstructions struct {
	folder string
	files  []wire.ContextFile
	seen   map[string]bool
}

func (c *userInstructions) add(path string, depth int) {
	if c.seen[path] {
		return
	}
	c.seen[path] = true
	text, err := c.read(path, depth)
	if err != nil {
		c.files = append(c.files, wire.ContextFile{Path: path, Problem: err.Error()})
		return
	}
	if text == "" || slices.ContainsFunc(c.files, func(f wire.ContextFile) bool { return f.Text == text }) {
		return
	}
	c.files = append(c.files, wire.ContextFile{Path: path, Text: text})
	for _, written := range wire.Imports(text) {
		imported, err := notation.Path(written, filepath.Dir(path))
		if err != nil {
			c.files = append(c.files, wire.ContextFile{Path: written, Problem: err.Error()})
			continue
		}
		c.add(imported, depth+1)
	}
}

// read returns no text for a file that is missing and that nothing imports.
func (c *userInstructions) read(path string, depth int) (string, error) {
	if !dirs.Within(c.folder, path) {
		return "", fmt.Errorf("it lies outside %s; move it there, or put a symlink to it there", c.folder)
	}
	if depth > wire.MaxImportDepth {
		return "", fmt.Errorf("imports go only %d deep", wire.MaxImportDepth)
	}
	data, err := textfile.Read(path)
	switch {
	case textfile.Missing(err) && depth == 0:
		return "", nil
	case textfile.Missing(err):
		return "", errors.New("it does not exist")
	case err != nil:
		return "", err
	}
	data, _ = textfile.Decode(data)
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")), nil
}
