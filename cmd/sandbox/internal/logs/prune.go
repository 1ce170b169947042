package logs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Prune deletes the sessions of every folder that were last used before a time, or all if that is zero, and the
// containers that dead sessions left.
func (a *Archive) Prune(ctx context.Context, before time.Time, force bool) error {
	metas, err := a.sessions("; it was kept")
	if err != nil {
		return err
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
	oldEnough := before.IsZero() || !meta.Updated.After(before)
	return oldEnough && meta.Status != session.Running
}

// ListPrunable prints what Prune would delete.
func (a *Archive) ListPrunable(ctx context.Context, before time.Time, force bool) error {
	metas, err := a.sessions("; it would be kept")
	if err != nil {
		return err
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
			rows = append(rows, a.listing(ctx, a.current(ctx, meta)))
		}
	}
	if len(rows) > 0 {
		if err := a.table(rows, true); err != nil {
			return err
		}
	}
	containers := a.countStrays(ctx, metas, session.CountStrayContainers)
	fmt.Fprintf(a.stdout, "Would remove %s and %s.\n", termtext.Count(len(rows), "session"), termtext.Count(containers, "stray container"))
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
