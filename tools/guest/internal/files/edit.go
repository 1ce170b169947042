//go:build linux

package files

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/fragment"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

const (
	// maxEdited is the largest file that replace takes: it holds a few copies in memory.
	maxEdited = 4_000_000
	// maxChange bounds the lines that one edit removes and adds, so that its diff can always be shown whole.
	maxChange = 1_000_000
)

// edit is a change to one file, worked out and not yet made.
type edit struct {
	path string
	// existing is nil for a new file.
	existing         fs.FileInfo
	oldData, newData []byte
	oldText, newText string
	// done is what the model is told afterwards.
	done string
}

// hash stands for all that the diff was made from.
func (e *edit) hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t %x %x", e.path, e.existing == nil, sha256.Sum256(e.oldData), sha256.Sum256(e.newData)))
	return hex.EncodeToString(sum[:])
}

// Plan works out what a WriteFile or a Replace would do, and changes nothing.
func (t *Tools) Plan(args tools.Args) wire.EditPlan {
	t.editing.Lock()
	defer t.editing.Unlock()
	e, err := t.prepare(args)
	var diff string
	if err == nil {
		diff, err = t.diff(e)
	}
	if err == nil {
		return wire.EditPlan{Path: e.path, Diff: diff, Hash: e.hash()}
	}
	plan := wire.EditPlan{Error: err.Error()}
	if missed, ok := errors.AsType[*noMatchError](err); ok {
		plan.Excerpt = missed.excerpt
	}
	return plan
}

// Commit makes the edit that Plan gave hash for, if it would still be exactly that edit.
func (t *Tools) Commit(args tools.Args, hash string) tools.Result {
	t.editing.Lock()
	defer t.editing.Unlock()
	e, err := t.prepare(args)
	if err != nil {
		return wire.Failure(fmt.Errorf("nothing was written, because the file changed after the diff was made: %w", err))
	}
	if e.hash() != hash {
		return wire.Failure(fmt.Errorf("nothing was written, because %s changed after the diff was made; read it again and redo the edit", t.show(e.path)))
	}
	if err := t.write(e); err != nil {
		return wire.Failure(err)
	}
	return tools.Result{Output: e.done}
}

func (t *Tools) prepare(args tools.Args) (*edit, error) {
	switch a := args.(type) {
	case tools.WriteFile:
		return t.prepareCreate(a)
	case tools.Replace:
		return t.prepareReplace(a)
	}
	return nil, fmt.Errorf("%s is not a tool that edits files", args.ToolName())
}

func (t *Tools) prepareCreate(a tools.WriteFile) (*edit, error) {
	resolved, err := t.resolve(a.Path)
	if err != nil {
		return nil, err
	}
	name := t.show(resolved)
	switch info, err := os.Lstat(resolved); {
	case err == nil && info.Mode().IsRegular():
		return nil, fmt.Errorf("%s already exists, and write_file only creates files; read it and change it with replace", name)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, t.notAFile(resolved, info, err)
	case strings.HasSuffix(a.Path, "/"):
		return nil, fmt.Errorf("%s names a folder; give the path of a file, and its folders are created with it", a.Path)
	}
	if err := writable(resolved); err != nil {
		return nil, t.explain(resolved, err)
	}
	return &edit{path: resolved, newText: a.NewContent, newData: []byte(a.NewContent),
		done: fmt.Sprintf("Created %s (%s).", name, sizeText(int64(len(a.NewContent))))}, nil
}

func (t *Tools) prepareReplace(a tools.Replace) (*edit, error) {
	e, encoding, err := t.load(a.Path)
	if err != nil {
		return nil, err
	}
	name := t.show(e.path)
	change := fragment.Edit{Text: a.NewString, Line: 1}
	switch {
	case len(a.OldString)+len(a.NewString) > maxChange:
		return nil, changeTooLarge(name)
	case a.OldString == a.NewString:
		return nil, errors.New("old_string and new_string are the same, so there is nothing to change")
	case a.OldString != "":
		change, err = fragment.Replace(e.oldText, a.OldString, a.NewString)
	case e.oldText != "":
		return nil, fmt.Errorf("old_string is empty but %s is not; to insert text, replace a nearby line with itself and the new text", name)
	}
	switch {
	case errors.Is(err, fragment.ErrNoMatch):
		return nil, &noMatchError{name: name, excerpt: fragment.Excerpt(e.oldText, a.OldString)}
	case err != nil:
		return nil, fmt.Errorf("old_string occurs in %s %w; add lines from around the place that you mean until it is unique", name, err)
	case change.Text == e.oldText:
		return nil, fmt.Errorf("this changes nothing in %s, since replace keeps a file's line endings and indentation; convert those with run_shell_command", name)
	}
	if e.newData, err = encoding.Encode(change.Text); err != nil {
		return nil, fmt.Errorf("%s is unchanged: %w; write that as an escape, or convert the file to UTF-8 first", name, err)
	}
	e.newText, e.done = change.Text, fmt.Sprintf("Edited %s at line %d.", name, change.Line)
	if change.Reindented {
		e.done += " old_string matched only with other indentation, so new_string was indented to fit."
	}
	return e, nil
}

// load reads a file that is about to be edited.
func (t *Tools) load(name string) (*edit, plain.Encoding, error) {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil, 0, err
	}
	name = t.show(resolved)
	if _, err := os.Lstat(resolved); errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fmt.Errorf("%s does not exist; create it with write_file, or find the right path with glob", name)
	}
	f, info, err := t.open(resolved, os.O_RDONLY)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	if err := writable(resolved); err != nil {
		return nil, 0, t.explain(resolved, err)
	}
	if info.Size() > maxEdited {
		return nil, 0, fmt.Errorf("%s is %s, and replace edits files of up to %s; use run_shell_command", name, sizeText(info.Size()), sizeText(maxEdited))
	}
	e := &edit{path: resolved, existing: info, oldData: make([]byte, info.Size())}
	if _, err := io.ReadFull(f, e.oldData); err != nil {
		return nil, 0, t.explain(resolved, err)
	}
	if plain.IsBinary(e.oldData) {
		return nil, 0, fmt.Errorf("%s is a binary file, and replace edits only text", name)
	}
	var encoding plain.Encoding
	if e.oldText, encoding, err = plain.Decode(e.oldData); err != nil {
		return nil, 0, fmt.Errorf("%s cannot be edited without loss: %w", name, err)
	}
	return e, encoding, nil
}

type noMatchError struct{ name, excerpt string }

func (e *noMatchError) Error() string {
	return "old_string was not found in " + e.name + ", even with other line endings or indentation; read the file again and copy the text exactly"
}
