package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/profiles"
)

// Checkpoint notes the private copy's files before a prompt, for Undo. Outside review mode it does nothing.
func (w *Workspace) Checkpoint(ctx context.Context) error {
	return w.locked(ctx, func(s *store) error {
		if s.state.Policy.Mode != profiles.Review {
			return nil
		}
		h, now, err := s.takeCheckpoint(ctx)
		if h == nil {
			return err
		}
		h.Undo = append(h.Undo, now)
		h.Redo = nil
		h.trim()
		return s.writeHistory(h)
	})
}

// takeCheckpoint returns the history, and a checkpoint of the copy as it is. Without a copy the history is nil.
func (s *store) takeCheckpoint(ctx context.Context) (*history, checkpoint, error) {
	now := checkpoint{Files: map[string]record{}}
	if err := s.settle(); err != nil {
		return nil, now, err
	}
	changes, err := s.changes(ctx)
	if err != nil || changes.base == nil {
		return nil, now, err
	}
	defer changes.Close()
	h, err := s.readHistory()
	if err != nil {
		return nil, now, err
	}
	kept := map[digest]span{}
	for _, point := range h.all() {
		for _, r := range point.Files {
			kept[r.Sum] = r.At
		}
	}
	for _, f := range changes.Files {
		r := f.record()
		if f.new.exists() {
			r.At = kept[f.sum]
		}
		if f.new.exists() && !r.At.Kept {
			if r.At, _, err = changes.base.addFrom(f.new.open(), f.new.at.Size); err != nil {
				return nil, now, err
			}
		}
		now.Files[f.Path] = r
	}
	for _, held := range changes.Withheld {
		now.Withheld = append(now.Withheld, held.Path)
	}
	for _, held := range changes.held {
		now.Files[held.Path] = record{}
		now.Withheld = slices.DeleteFunc(now.Withheld, func(rel string) bool { return rel == held.Path })
	}
	return h, now, nil
}

// Undo puts the private copy's files back as they were before the latest prompt that changed any, and returns what it
// did to each. Ignored files, commits and the user's folder stay as they are.
func (w *Workspace) Undo(ctx context.Context) ([]Change, error) {
	return w.moveInHistory(ctx, func(h *history) (ahead, behind *[]checkpoint) { return &h.Undo, &h.Redo })
}

// Redo takes back the last Undo, unless a prompt has followed it.
func (w *Workspace) Redo(ctx context.Context) ([]Change, error) {
	return w.moveInHistory(ctx, func(h *history) (ahead, behind *[]checkpoint) { return &h.Redo, &h.Undo })
}

// moveInHistory is Undo or Redo. It takes checkpoints off the stack ahead until one differs from the copy, and restores that.
// The copy as it was goes on the stack behind.
func (w *Workspace) moveInHistory(ctx context.Context, way func(*history) (ahead, behind *[]checkpoint)) (done []Change, err error) {
	err = w.locked(ctx, func(s *store) error {
		if s.state.Policy.Mode != profiles.Review {
			return fault.New(fault.Usage, errors.New("only a workspace in review mode can be undone"), "")
		}
		h, now, err := s.takeCheckpoint(ctx)
		if h == nil {
			return err
		}
		ahead, behind := way(h)
		if len(*ahead) == 0 {
			return nil
		}
		// The way back is stored before any file changes.
		*behind = append(*behind, now)
		if err := s.writeHistory(h); err != nil {
			return err
		}
		skipped := *ahead
		for len(done) == 0 && len(*ahead) > 0 {
			last := len(*ahead) - 1
			if done, err = s.restore(ctx, (*ahead)[last]); err != nil {
				return err
			}
			*ahead = (*ahead)[:last]
		}
		if len(done) == 0 {
			// No checkpoint differs, so put both stacks back as they were.
			*ahead = skipped
			*behind = (*behind)[:len(*behind)-1]
		}
		return s.writeHistory(h)
	})
	return done, err
}

// Revert puts the private copy's files back as the session was given them. Unlike Discard it keeps commits and
// ignored files, and the container may be running.
func (w *Workspace) Revert(ctx context.Context) (done []Change, err error) {
	err = w.locked(ctx, func(s *store) error {
		if !s.state.Copy {
			return nil
		}
		if done, err = s.restore(ctx, checkpoint{}); err != nil {
			return err
		}
		return s.remove(undoFile, shownFile)
	})
	return done, err
}

// restore puts the copy back to a checkpoint. The ignore files go first, in rounds until none changes, since they decide
// which other files count.
func (s *store) restore(ctx context.Context, point checkpoint) (done []Change, err error) {
	const rounds = 4
	for round := 1; round <= rounds; round++ {
		var files []Change
		files, err = s.restoreRound(ctx, point, round < rounds)
		done = append(done, files...)
		if err != nil || !slices.ContainsFunc(files, isIgnoreFile) {
			break
		}
	}
	sortChanges(done)
	return done, err
}

func isIgnoreFile(f Change) bool { return path.Base(f.Path) == ".gitignore" }

// restoreRound is one round of restore. With rulesFirst it writes only the ignore files, if any differs.
func (s *store) restoreRound(ctx context.Context, point checkpoint, rulesFirst bool) ([]Change, error) {
	changes, err := s.changes(ctx)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	root, err := s.readBaseline()
	if root == nil {
		return nil, err
	}
	private, err := nofollow.Own(s.path(copyDir))
	if err != nil {
		return nil, err
	}
	defer private.Close()
	targets := map[string]version{}
	for _, f := range changes.Files {
		targets[f.Path] = f.old
	}
	for _, held := range changes.Withheld {
		if v := root.find(held.Path).version(changes.base); !v.exists() || v.at.Kept {
			targets[held.Path] = v
		}
	}
	for rel, r := range point.Files {
		targets[rel] = version{r.Mode, changes.base, r.At}
	}
	w := writer{top: private, temp: ".sandbox-undo", keep: func(rel string) bool { return root.find(rel).isDir() }}
	for rel, v := range targets {
		st, err := private.Lstat(rel)
		exists := err == nil && !st.Mode.IsDir()
		differs := (exists || v.exists()) && !v.isAt(private, rel)
		// A masked file is left alone, because replacing it would take its mask off in a running container.
		if differs && !slices.Contains(point.Withheld, rel) && !s.state.masks(rel) {
			w.files = append(w.files, Change{Path: rel, Kind: kindOf(exists, v.exists()), new: v})
		}
	}
	// An ignore file whose folder has become a file has to wait for the rest.
	rules := slices.DeleteFunc(slices.Clone(w.files), func(f Change) bool {
		return !isIgnoreFile(f) || f.Kind == Added && w.conflict(ctx, f, nil) != ""
	})
	if rulesFirst && len(rules) > 0 {
		w.files = rules
	}
	done, err := w.write(ctx)
	if err != nil {
		return done, fmt.Errorf("undo: %w", err)
	}
	return done, nil
}
