package workspace

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// Why two versions cannot be joined.
var (
	errNoMerge = errors.New("only changes to a file that both sides have can be merged")
	errOverlap = errors.New("you have changed the same lines, or it is not text")
)

// mayMerge reports whether v is a regular file that is small enough to be merged.
func (v version) mayMerge() bool {
	return v.exists() && !v.isLink() && v.at.Kept && v.at.Size <= maxText
}

// addVersion takes the file rel of d, if it has at most limit bytes. Otherwise the version is not Kept.
func (p *pack) addVersion(d *nofollow.Dir, rel string, limit int64) (version, error) {
	content, st, err := d.Content(rel)
	if err != nil {
		return version{}, nil
	}
	defer content.Close()
	v := version{mode: git.Mode(st.Mode), pack: p}
	if st.Size <= limit {
		v.at, _, err = p.addFrom(content, st.Size)
	}
	return v, err
}

// mergeVersions joins what the user and the session made of base, and keeps the result in into.
func (s *store) mergeVersions(ctx context.Context, into *pack, base, users, sessions version) (version, error) {
	if !base.mayMerge() || !users.mayMerge() || !sessions.mayMerge() {
		return version{}, errNoMerge
	}
	text, clean, err := git.MergeText(ctx, s.dir, base.open(), users.open(), sessions.open())
	if err != nil {
		return version{}, err
	}
	if !clean {
		return version{}, errOverlap
	}
	merged := version{mode: users.mode, pack: into}
	if sessions.mode != base.mode {
		merged.mode = sessions.mode
	}
	merged.at, _, err = into.addFrom(bytes.NewReader(text), int64(len(text)))
	return merged, err
}

// userHasMerged reports whether the user's file has all of the session's edits to old, beside others. If that cannot
// be told, as on a machine without git, the session's version stays.
func (s *syncer) userHasMerged(ctx context.Context, at folders, old *entry) bool {
	if !old.version(s.content).mayMerge() {
		return false
	}
	scratch, err := s.tempPack()
	if err != nil {
		return false
	}
	defer scratch.close()
	users, userErr := scratch.addVersion(at.user, old.name, maxText)
	sessions, sessionErr := scratch.addVersion(at.copy, old.name, maxText)
	if userErr != nil || sessionErr != nil {
		return false
	}
	merged, err := s.mergeVersions(ctx, scratch, old.version(s.content), users, sessions)
	return err == nil && merged.equal(users)
}

// mergeConflicts turns each conflict into a change from the user's file to a merged one, where it can. It returns what
// can be written now, and the conflicts that remain.
func (s *store) mergeConflicts(ctx context.Context, into *pack, w writer, conflicts []Conflict) (files []Change, left []Conflict, err error) {
	reasons := map[string]string{}
	for _, c := range conflicts {
		reasons[c.Path] = c.Reason
	}
	for _, f := range w.files {
		reason, conflicting := reasons[f.Path]
		if !conflicting {
			files = append(files, f)
			continue
		}
		merged, err := s.mergeChange(ctx, into, w.top, f)
		switch {
		case err == nil:
			files = append(files, merged)
		case errors.Is(err, errOverlap):
			left = append(left, Conflict{f.Path, err.Error()})
		case errors.Is(err, errNoMerge):
			left = append(left, Conflict{f.Path, reason})
		default:
			return nil, nil, err
		}
	}
	// A file that is not deleted after all may be in the way of a new one.
	w.files = files
	for _, c := range w.conflicts(ctx) {
		left = append(left, c)
		files = slices.DeleteFunc(files, func(f Change) bool { return f.Path == c.Path })
	}
	return files, left, nil
}

func (s *store) mergeChange(ctx context.Context, into *pack, folder *nofollow.Dir, f Change) (Change, error) {
	users, err := into.addVersion(folder, f.Path, maxText)
	if err != nil {
		return f, err
	}
	merged, err := s.mergeVersions(ctx, into, f.old, users, f.new)
	sessions := f
	f.old, f.new = users, merged
	f.unmerged = &sessions
	return f, err
}

// Merged reports whether an applied file was joined with edits of the user's.
func (f Change) Merged() bool { return f.unmerged != nil }

// unmergedError lists what an apply with Merge has left pending.
type unmergedError struct{ error }

func (unmergedError) Is(target error) bool { return target == ErrConflict }

func errUnmerged(conflicts []Conflict) error {
	err := listed(errors.New("these files could not be merged, so they were not written and stay pending"), conflictLines(conflicts))
	return fault.New(fault.Failed, unmergedError{err},
		"`sandbox cp ID:PATH DEST` gives you the session's version to merge by hand, and `sandbox discard` drops it afterwards.")
}
