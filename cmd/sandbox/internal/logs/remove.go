package logs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"

	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

var errUnapplied = errors.New("work that was not applied")

// Remove deletes sessions. One that cannot go does not stop the others.
func (a *Archive) Remove(ctx context.Context, refs []string, force bool) error {
	var failures []error
	var removed []session.Meta
	for _, ref := range refs {
		var meta session.Meta
		id, err := a.store.Expand(ref)
		if err == nil {
			meta, _ = a.store.Read(id) // A damaged session can be removed too.
			err = a.remove(ctx, id, force)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		removed = append(removed, meta)
		fmt.Fprintln(a.stdout, id)
	}
	a.RemoveVolumes(ctx, removed)
	return errors.Join(failures...)
}

func (a *Archive) remove(ctx context.Context, id string, force bool) error {
	return a.store.Remove(id, func() error { return a.checkRemoval(ctx, id, force) })
}

// checkRemoval returns why a session must be kept, if it must.
func (a *Archive) checkRemoval(ctx context.Context, id string, force bool) error {
	if force {
		return nil
	}
	hint := fmt.Sprintf("See `sandbox diff %s`; --force removes it all the same.", id)
	meta, err := a.store.Read(id)
	if err != nil {
		return err
	}
	changes, err := a.snapshot(ctx, id)
	if err != nil {
		return fault.New(fault.Failed, fmt.Errorf("session %s may have %w: %w", id, errUnapplied, err), hint)
	}
	if changes == nil {
		return nil
	}
	defer changes.Close()
	return refuseRemoval(meta, changes.Only, hint)
}

// refuseRemoval says what the session holds the only copy of, if anything.
func refuseRemoval(meta session.Meta, only workspace.OnlyCopy, hint string) error {
	id := meta.ID
	err := fmt.Errorf("session %s has %w", id, errUnapplied)
	switch {
	case !only.Any():
		return nil
	case only.Users():
		what, remedy := sandbox.DescribeUsersWork(id, only)
		err, hint = fmt.Errorf("%w: %s", err, what), remedy+"; --force removes it all the same."
	case only.Changes:
	case only.Commits && meta.URL != "":
		err = fmt.Errorf("%w: commits, tags or a stash that the repository lacks", err)
		hint = fmt.Sprintf("`sandbox shell --resume %s` shows them; --force removes it all the same.", id)
	case only.Commits:
		err = fmt.Errorf("%w: commits, tags or a stash that your repositories lack", err)
		hint = fmt.Sprintf("`sandbox apply %[1]s --branch NAME` brings a branch, and `sandbox shell --resume %[1]s` shows the rest; "+
			"--force removes it all the same.", id)
	default:
		err = fmt.Errorf("%w: the files that `sandbox undo` replaced", err)
		hint = fmt.Sprintf("They lie in %s; --force removes it all the same.", termtext.Line(strings.Join(only.Replaced, " and ")))
	}
	return fault.New(fault.Failed, err, hint)
}

// Prune deletes the sessions of every folder that were last used before a time, or all if that is zero, and the
// containers that dead sessions left.
func (a *Archive) Prune(ctx context.Context, before time.Time, force bool) error {
	metas, unreadable, err := a.store.List()
	if err != nil {
		return err
	}
	for _, err := range unreadable {
		a.warn(err.Error() + "; it was kept")
	}
	containers := a.countStrays(ctx, metas, func(ctx context.Context, eng engine.Engine, store session.Store) (int, error) {
		removed, err := session.RemoveStrayContainers(ctx, eng, store)
		return removed, errors.Join(err, session.ForgetFolders(ctx, eng, store, 0))
	})
	var removed, kept int
	var failures []error
	for _, meta := range metas {
		if !isPrunable(meta, before) {
			continue
		}
		switch err := a.remove(ctx, meta.ID, force); {
		case err == nil:
			removed++
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errUnapplied):
			kept++
		case !errors.Is(err, session.ErrInUse):
			failures = append(failures, err)
		}
	}
	failures = append(failures, a.store.Sweep())
	fmt.Fprintf(a.stdout, "Removed %s and %s.\n", termtext.Count(removed, "session"), termtext.Count(containers, "stray container"))
	failures = append(failures, a.pruneEnvironments(ctx))
	if kept > 0 {
		fmt.Fprintf(a.stdout, "Kept %s with work that was not applied; `sandbox ls --all` shows them, and --force removes them too.\n",
			termtext.Count(kept, "session"))
	}
	return errors.Join(failures...)
}

func isPrunable(meta session.Meta, before time.Time) bool {
	return meta.Status != session.Running && (before.IsZero() || !meta.Updated.After(before))
}

// ListPrunable prints what Prune would delete.
func (a *Archive) ListPrunable(ctx context.Context, before time.Time, force bool) error {
	metas, unreadable, err := a.store.List()
	if err != nil {
		return err
	}
	for _, err := range unreadable {
		a.warn(err.Error() + "; it would be kept")
	}
	var rows []listed
	var kept int
	for _, meta := range metas {
		if !isPrunable(meta, before) {
			continue
		}
		switch err := a.checkRemoval(ctx, meta.ID, force); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			kept++
		default:
			rows = append(rows, listing(a.current(ctx, meta), a.onlyCopy(ctx, meta)))
		}
	}
	if len(rows) > 0 {
		if err := a.table(rows, true); err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, "Would remove %s and %s.\n", termtext.Count(len(rows), "session"),
		termtext.Count(a.countStrays(ctx, metas, session.CountStrayContainers), "stray container"))
	if n := environment.In(filepath.Dir(a.store.Dir)).CountPrunable(); n > 0 {
		fmt.Fprintf(a.stdout, "Would remove %s that nothing can use any more.\n", termtext.Count(n, "environment"))
	}
	if kept > 0 {
		fmt.Fprintf(a.stdout, "Would keep %s with work that was not applied.\n", termtext.Count(kept, "session"))
	}
	return nil
}

func (a *Archive) pruneEnvironments(ctx context.Context) error {
	freed, err := environment.In(filepath.Dir(a.store.Dir)).Prune(ctx)
	old := freed.Bytes + freed.Leftovers
	if freed.Environments > 0 {
		old = freed.Leftovers
		fmt.Fprintf(a.stdout, "Removed %s that nothing can use any more, which freed %s.\n",
			termtext.Count(freed.Environments, "environment"), units.BytesSize(float64(freed.Bytes)))
	}
	if old > 0 {
		fmt.Fprintf(a.stdout, "Freed %s of old copies of environments.\n", units.BytesSize(float64(old)))
	}
	return err
}
