// Package logs answers, on the host, what stored sessions did, and removes them. It needs no engine and no key.
// All that it reads came from models and containers, and stays text in whatever it writes.
package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

// Archive is the user's sessions, seen from one folder.
type Archive struct {
	store session.Store
	// folder need not exist any more.
	folder         string
	stdout, stderr io.Writer
	style          termtext.Style
}

// Open returns the archive as seen from a folder or a URL; an empty one is the current folder.
func Open(folder string, stdout, stderr io.Writer) (*Archive, error) {
	here, err := policy.NameFolder(folder)
	if err != nil {
		return nil, err
	}
	return &Archive{
		store:  session.In(here.Dirs.State),
		folder: here.Path,
		stdout: stdout,
		stderr: stderr,
		style:  termtext.StyleFor(stdout),
	}, nil
}

func (a *Archive) warn(text string) {
	fmt.Fprintln(a.stderr, termtext.StyleFor(a.stderr).Yellow("warning:"), termtext.Line(text))
}

// sessions returns all that can be read. It warns of each of the others, and ends that warning with consequence.
func (a *Archive) sessions(consequence string) ([]session.Meta, error) {
	metas, unreadable, err := a.store.List()
	for _, problem := range unreadable {
		a.warn(problem.Error() + consequence)
	}
	return metas, err
}

// read streams a session's journal, and warns of damage.
func (a *Archive) read(ctx context.Context, id string, reading session.Reading) error {
	damaged, err := a.store.ReadJournal(ctx, id, reading)
	if damaged > 0 {
		a.warn(fmt.Sprintf("skipped %s in the journal of session %s", termtext.Count(damaged, "damaged record"), id))
	}
	return err
}

// snapshot returns a session's changes as they are now, or nil if it died before it had a workspace.
func (a *Archive) snapshot(ctx context.Context, id string) (*workspace.Changes, error) {
	ws, err := workspace.Load(a.store.Paths(id).Workspace())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ws.Changes(ctx)
}

// current returns meta with its list of changes up to date. That list is stored when a session is closed, so for one
// that still runs, or has crashed, it is read from the workspace.
func (a *Archive) current(ctx context.Context, meta session.Meta) session.Meta {
	containerNeverEnded := meta.Container != nil && meta.Container.Exit == ""
	stillOpen := meta.Status == session.Running || meta.Crashed || containerNeverEnded
	if !stillOpen {
		return meta
	}
	changes, err := a.snapshot(ctx, meta.ID)
	if err != nil {
		a.warn(fmt.Sprintf("the changes of session %s cannot be listed: %v", meta.ID, err))
	}
	if changes == nil {
		return meta
	}
	defer changes.Close()
	sandbox.DescribeChanges(&meta, changes)
	return meta
}
