package logs

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
		err = fmt.Errorf("%w: %s", err, what)
		hint = remedy + "; --force removes it all the same."
	case only.Changes:
		// The plain error and hint say it all.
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
