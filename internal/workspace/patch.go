package workspace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// WritePatch writes the changes as a patch that `git apply` accepts. Git refuses a path in a nested .git, so those
// come first, as comments.
func (c *Changes) WritePatch(w io.Writer) error { return c.write(w, true) }

// WriteDiff is WritePatch for a reader: a binary file is one line.
func (c *Changes) WriteDiff(w io.Writer) error { return c.write(w, false) }

func errLive() error {
	return fault.New(fault.Failed, errors.New("a live session's changes are in the folder already"), "`git diff` shows them.")
}

func (c *Changes) write(out io.Writer, exact bool) error {
	if !c.Pending && len(c.Files) > 0 {
		return errLive()
	}
	w := bufio.NewWriterSize(out, 64<<10)
	// The first pass writes the files in a nested .git as comments, and the second all others.
	for _, comments := range []bool{true, false} {
		for _, f := range c.Files {
			if _, inGitFolder := inGit(pattern.Fold(f.Path)); inGitFolder != comments {
				continue
			}
			p := patcher{w: w, exact: exact && !comments, sha256: c.sha256}
			if comments {
				p.w = &commented{w: w}
			}
			if err := p.change(f); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

// commented begins every line with "# ".
type commented struct {
	w       io.Writer
	midLine bool
}

func (c *commented) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if !c.midLine {
			line = slices.Concat([]byte("# "), line)
		}
		c.midLine = line[len(line)-1] != '\n'
		if _, err := c.w.Write(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// patcher writes changes in git's format.
type patcher struct {
	w io.Writer
	// exact says to write whole ids and the content of binary files, as `git apply` needs them.
	exact  bool
	sha256 bool
}

func (p patcher) change(f Change) error {
	if f.Kind == Modified && f.old.isLink() != f.new.isLink() {
		return errors.Join(p.file(f.Path, f.old, version{}), p.file(f.Path, version{}, f.new))
	}
	return p.file(f.Path, f.old, f.new)
}

func (p patcher) file(rel string, from, to version) error {
	a, b := git.Quote("a/"+rel), git.Quote("b/"+rel)
	mode := "" // One that has not changed goes on the index line.
	fmt.Fprintf(p.w, "diff --git %s %s\n", a, b)
	switch {
	case !from.exists():
		a = "/dev/null"
		fmt.Fprintf(p.w, "new file mode %o\n", to.mode)
	case !to.exists():
		b = "/dev/null"
		fmt.Fprintf(p.w, "deleted file mode %o\n", from.mode)
	case from.mode != to.mode:
		fmt.Fprintf(p.w, "old mode %o\nnew mode %o\n", from.mode, to.mode)
	default:
		mode = fmt.Sprintf(" %o", to.mode)
	}
	fromID, fromErr := p.id(from)
	toID, toErr := p.id(to)
	lines, isText, diffErr := hunks(from, to)
	if err := errors.Join(fromErr, toErr, diffErr); err != nil {
		return err
	}
	if fromID == toID {
		return nil // Only the mode has changed.
	}
	_, err := fmt.Fprintf(p.w, "index %s..%s%s\n", fromID, toID, mode)
	switch {
	case !isText && p.exact:
		return writeBinary(p.w, to.open())
	case !isText:
		_, err = fmt.Fprintf(p.w, "Binary files %s and %s differ (%d bytes, now %d)\n", a, b, from.at.Size, to.at.Size)
	case len(lines) > 0:
		_, err = fmt.Fprintf(p.w, "--- %s\n+++ %s\n%s", label(a), label(b), lines)
	}
	return err
}

// label ends a name that holds a space with a tab, as git does.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func (p patcher) id(v version) (string, error) {
	id, err := git.BlobID(v.open(), p.sha256)
	if !v.exists() {
		id = strings.Repeat("0", len(id))
	}
	if !p.exact {
		const shortID = 12
		id = id[:shortID]
	}
	return id, err
}

// hunks returns a unified diff without its header.
func hunks(from, to version) (lines []byte, isText bool, err error) {
	var texts [2][]byte
	for i, v := range []version{from, to} {
		texts[i], isText, err = v.text()
		if !isText {
			return nil, false, err
		}
	}
	const headerLines = 3
	unified := diff.Diff("a", texts[0], "b", texts[1])
	if parts := bytes.SplitN(unified, []byte("\n"), headerLines+1); len(parts) > headerLines {
		lines = parts[headerLines]
	}
	return lines, true, nil
}

// Stat counts the lines that a pending change adds and removes.
func (f Change) Stat() (added, removed int, binary bool, err error) {
	lines, isText, err := hunks(f.old, f.new)
	return bytes.Count(lines, []byte("\n+")), bytes.Count(lines, []byte("\n-")), !isText, err
}
