package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// syncer brings the user's folder into the private copy, but for the files that the session changed, and turns the
// survey's entries into the new baseline.
type syncer struct {
	*survey
	workers nofollow.WorkerPool
	content *pack
	copier  nofollow.Copier
	// transaction makes every change to a copy that is in use. A new copy needs none: it counts only once it has a baseline.
	transaction *transaction
	// mu guards idle, the warnings, the flow and what is hidden.
	mu   sync.Mutex
	idle []*copyBuffer
}

// folders is one folder on both sides.
type folders struct {
	rel        string
	user, copy *nofollow.Dir
}

func (f folders) close() {
	f.user.Close()
	f.copy.Close()
}

// sync makes a new private copy, or updates the one whose baseline is old.
func (o *opening) sync(ctx context.Context, folder *nofollow.Dir, sv *survey, old *entry) error {
	s := &syncer{survey: sv}
	o.state.Masked = nil
	if old != nil {
		return s.update(ctx, folder, old)
	}
	o.state.Placed = nil
	if err := o.dropCopy(); err != nil {
		return err
	}
	// The folder of an earlier copy is still there, with the mode and the owner that it had then.
	if err := errors.Join(os.MkdirAll(o.path(copyDir), 0o755), os.Chmod(o.path(copyDir), 0o755)); err != nil {
		return err
	}
	if os.Getuid() == 0 {
		// Each file is then made for that user. A later change of its owner would spoil its stamp.
		owner := cmp.Or(o.Owner, &nofollow.Owner{GID: os.Getgid()})
		if err := os.Chown(o.path(copyDir), owner.UID, owner.GID); err != nil {
			return err
		}
	}
	if err := s.run(ctx, folder, nil); err != nil {
		return errors.Join(err, o.dropCopy())
	}
	return nil
}

// update syncs a copy that is in use.
func (s *syncer) update(ctx context.Context, folder *nofollow.Dir, old *entry) (err error) {
	if err := s.settle(); err != nil {
		return err
	}
	if s.transaction, err = s.begin(); err != nil {
		return err
	}
	err = s.run(ctx, folder, old)
	s.synced = s.root
	slices.Sort(s.flow.Updated)
	slices.Sort(s.flow.Both)
	return cmp.Or(err, s.transaction.close())
}

func (s *syncer) run(ctx context.Context, folder *nofollow.Dir, old *entry) (err error) {
	if s.content, err = s.openContent(); err != nil {
		return err
	}
	defer s.content.close()
	var top folders
	if top.copy, err = nofollow.Own(s.path(copyDir)); err != nil {
		return err
	}
	if top.user, err = folder.Sub(""); err != nil {
		top.close()
		return err
	}
	s.workers, ctx = nofollow.NewWorkerPool(ctx)
	err = s.workers.Run(func() error { return s.merge(ctx, top, s.root, old) })
	for _, b := range s.idle {
		err = cmp.Or(err, b.flush())
	}
	if err != nil {
		return err
	}
	if !s.running {
		s.root.trustStamps(time.Now())
	}
	return nil
}

// trustStamps trusts the stamps in the copy that are older than a tick. No container may have run since they were taken.
func (e *entry) trustStamps(now time.Time) {
	for _, kid := range e.kids {
		if kid.copy.unsure {
			kid.copy = stampOf(kid.copy.Stat, now)
		}
		kid.trustStamps(now)
	}
}

// merge syncs one folder, and closes it. want is the user's, and old the baseline's.
func (s *syncer) merge(ctx context.Context, at folders, want, old *entry) error {
	defer at.close()
	wanted := want.kids
	want.kids = make([]*entry, 0, len(wanted))
	// First remove what the user no longer has.
	if old != nil {
		users := entry{kids: wanted}
		for _, was := range old.kids {
			if users.kid(was.name) != nil {
				continue
			}
			if rest := s.retire(at, was); rest != nil {
				want.kids = append(want.kids, s.keepMasked(at, rest))
			}
		}
	}
	sorted := len(want.kids) == 0
	for _, e := range wanted {
		if err := ctx.Err(); err != nil {
			return err
		}
		kept, err := s.mergeOne(ctx, at, e, old.kid(e.name))
		if err != nil {
			return err
		}
		if kept != nil {
			want.kids = append(want.kids, kept)
		}
	}
	if !sorted {
		slices.SortFunc(want.kids, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	}
	return nil
}

// mergeOne returns the baseline's new entry for a path of the user's, or nil for none.
func (s *syncer) mergeOne(ctx context.Context, at folders, want, old *entry) (*entry, error) {
	if want.unchangedSince(old) {
		return old, nil
	}
	if old.given() && (!want.given() || want.isDir() != old.isDir()) {
		// The session no longer gets this path, or it has turned from a file into a folder or back.
		rest := s.retire(at, old)
		if rest.holdsWork() && (want.given() || want.role == hidden) {
			return s.keepMasked(at, rest), nil
		}
		old = nil
	}
	if !old.given() {
		old = nil
	}
	// have is what the copy has at this path. A new copy has nothing.
	var have *nofollow.Stat
	if s.transaction != nil {
		if st, err := at.copy.Lstat(want.name); err == nil {
			have = &st
		} else if !nofollow.IsMissing(err) {
			return nil, err
		}
	}
	switch {
	case !want.given():
		return want, nil
	case want.isFile():
		return s.mergeFile(ctx, at, want, old, have)
	case have != nil && !have.Mode.IsDir(), have == nil && old != nil && !want.adds(old):
		// The session has put a file in the folder's place, or has removed a folder to which the user has added nothing.
		s.noteBothBeneath(at, want, old)
		return old, nil
	case have == nil:
		if err := s.mkdir(at, want); err != nil {
			return nil, err
		}
	}
	sub := folders{rel: nofollow.Join(at.rel, want.name)}
	var err error
	if sub.user, err = at.user.Sub(want.name); err != nil {
		return s.skip(at, want, old, err)
	}
	if sub.copy, err = at.copy.Sub(want.name); err != nil {
		sub.close()
		return nil, err
	}
	return want, s.workers.Do(func() error { return s.merge(ctx, sub, want, old) })
}

func (s *syncer) mkdir(at folders, e *entry) error {
	perm := e.user.Mode.Perm() | 0o700
	if s.transaction == nil {
		return at.copy.Mkdir(e.name, perm)
	}
	return s.transaction.mkdir(at, e, perm)
}

// unchangedSince reports whether the user has changed nothing at or beneath e since old, so that the copy needs no look.
func (e *entry) unchangedSince(old *entry) bool {
	if old == nil || old.gone || e.name != old.name || e.role != old.role || e.isDir() != old.isDir() || e.rules != old.rules {
		return false
	}
	if e.isFile() {
		return old.user.vouches(e.user.Stat) && !old.copy.unsure
	}
	return slices.EqualFunc(e.kids, old.kids, (*entry).unchangedSince)
}

// adds reports whether the folder e holds a path that old does not.
func (e *entry) adds(old *entry) bool {
	return slices.ContainsFunc(e.kids, func(kid *entry) bool {
		was := old.kid(kid.name)
		return was == nil || was.gone || kid.adds(was)
	})
}

// mergeFile is mergeOne for a file or symlink. have is what the copy has there, or nil.
func (s *syncer) mergeFile(ctx context.Context, at folders, want, old *entry, have *nofollow.Stat) (*entry, error) {
	if old != nil && old.gone {
		old.gone = false
		if !s.stillUsers(at, old, want) {
			old = nil // This is a new file, and not the one that the session deleted.
		}
	}
	if old == nil && have == nil {
		return s.fetch(ctx, at, want, nil, nil)
	}
	untouched := old != nil && have != nil && old.untouched(s.content, at.copy, old.name, *have)
	if untouched && !old.copy.vouches(*have) {
		old.copy = stampOf(*have, s.seen)
	}
	switch {
	case old != nil && old.role <= want.role && s.stillUsers(at, old, want):
		// The user has not changed the file, and it has not turned from an ignored into an ordinary one.
		old.user = want.user
		return old, nil
	case untouched, have != nil && sameFile(at.user, at.copy, want.name):
		// Only the user has changed it, or both have made the same change.
		return s.fetch(ctx, at, want, old, have)
	case old == nil && want.role == ignored:
		// Both sides have made this ignored file, and each keeps its own.
		return want, nil
	case old != nil && old.role == ignored && s.stillUsers(at, old, want):
		// The file is no longer ignored, so the session's change to it becomes pending.
		users, err := s.content.addVersion(at.user, want.name, maxFile)
		want.content = users.at
		return want, err
	case have != nil && s.userHasMerged(ctx, at, old):
		return s.fetch(ctx, at, want, old, have)
	}
	if want.role == ordinary {
		s.noteBoth(nofollow.Join(at.rel, want.name))
	}
	return old, nil
}

// stillUsers reports whether the user's file is still the one that the baseline has.
func (s *syncer) stillUsers(at folders, old, want *entry) bool {
	if !old.content.Kept {
		return old.user.Stat == want.user.Stat
	}
	return old.user.vouches(want.user.Stat) || old.version(s.content).isAt(at.user, old.name)
}

// keepMasked returns rest, which the user no longer gives the session, but which stays because the session changed it. Any
// part of it that is hidden now gets a mask.
func (s *syncer) keepMasked(at folders, rest *entry) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	(&entry{kids: []*entry{rest}}).walk(at.rel, func(rel string, e *entry) {
		if !e.holdsWork() || s.state.masks(rel) {
			return
		}
		// The survey has listed only the hidden paths that the user's folder still has.
		listed := s.state.hides(rel)
		isHidden := listed || !e.isDir() && s.guard.hides(pattern.Fold(rel))
		if !isHidden {
			return
		}
		s.state.Masked = append(s.state.Masked, rel)
		if !listed {
			s.state.Hidden = append(slices.Clip(s.state.Hidden), rel)
		}
	})
	return rest
}
