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
	existing fs.FileInfo
	// The data are the file's bytes, and the texts what those say in UTF-8.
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
	if missed, ok := errors.AsType[*noMatchError](err); ok {
		return wire.EditPlan{Error: err.Error(), Excerpt: missed.excerpt}
	}
	if err != nil {
		return wire.EditPlan{Error: err.Error()}
	}
	diff, err := t.diff(e)
	if err != nil {
		return wire.EditPlan{Error: err.Error()}
	}
	return wire.EditPlan{Path: e.path, Diff: diff, Hash: e.hash()}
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
	case err == nil && info.Mode().IsRegular() && a.Overwrite:
		return t.prepareOverwrite(a)
	case err == nil && info.Mode().IsRegular():
		return nil, fmt.Errorf("%s already exists; read it and change it with replace, or set overwrite to replace all of it", name)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, t.notAFile(resolved, info, err)
	case strings.HasSuffix(a.Path, "/"):
		return nil, fmt.Errorf("%s names a folder; give the path of a file, and its folders are created with it", a.Path)
	}
	if err := writable(resolved); err != nil {
		return nil, t.explain(resolved, err)
	}
	done := fmt.Sprintf("Created %s (%s).", name, sizeText(int64(len(a.NewContent))))
	return &edit{path: resolved, newText: a.NewContent, newData: []byte(a.NewContent), done: done}, nil
}

// prepareOverwrite keeps a file's byte order mark, and the encoding that it names. Any other file becomes UTF-8.
func (t *Tools) prepareOverwrite(a tools.WriteFile) (*edit, error) {
	e, err := t.load(a.Path)
	if err != nil {
		return nil, err
	}
	name := t.show(e.path)
	if plain.IsBinary(e.oldData) {
		return nil, fmt.Errorf("%s is a binary file, so no diff could show what would be lost; remove it with run_shell_command first", name)
	}
	e.done = fmt.Sprintf("Overwrote %s (%s).", name, sizeText(int64(len(a.NewContent))))
	text, encoding, err := plain.Encoding{}.Decode(e.oldData)
	if err != nil {
		text, encoding = plain.String(e.oldData), plain.Encoding{}
		e.done += " It was not UTF-8 before, and now it is."
	}
	if text == a.NewContent {
		return nil, fmt.Errorf("%s has this content already, so there is nothing to change", name)
	}
	e.oldText, e.newText = text, a.NewContent
	e.newData, err = encoding.Encode(a.NewContent)
	return e, err
}

// load reads a file that is about to be edited.
func (t *Tools) load(name string) (*edit, error) {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	name = t.show(resolved)
	if _, err := os.Lstat(resolved); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; create it with write_file, or find the right path with glob", name)
	}
	f, info, err := t.open(resolved, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := writable(resolved); err != nil {
		return nil, t.explain(resolved, err)
	}
	if info.Size() > maxEdited {
		return nil, fmt.Errorf("%s is %s, and only files of up to %s can be edited; use run_shell_command", name, sizeText(info.Size()), sizeText(maxEdited))
	}
	e := &edit{path: resolved, existing: info, oldData: make([]byte, info.Size())}
	if _, err := io.ReadFull(f, e.oldData); err != nil {
		return nil, t.explain(resolved, err)
	}
	return e, nil
}
