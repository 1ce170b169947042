package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// errBeyondDiff says that a fast-forward would write what the diff does not show.
var errBeyondDiff = errors.New("the commits change these files in ways that `sandbox diff` does not show, so nothing was applied")

// load reads both sides of some edits out of git. It returns a function that gives the version for a mode and an id.
func (b *branching) load(ctx context.Context, edits []git.Edit) (func(mode uint32, id string) version, error) {
	isFile := func(mode uint32) bool { return mode != 0 && mode != git.ModeSubmodule }
	spans := map[string]span{}
	for _, e := range edits {
		if isFile(e.OldMode) {
			spans[e.OldID] = span{}
		}
		if isFile(e.NewMode) {
			spans[e.NewID] = span{}
		}
	}
	err := b.imported.Blobs(ctx, slices.Collect(maps.Keys(spans)), func(id string, size int64, content io.Reader) (err error) {
		if size > maxFile || b.blobs.end.Load()+size > maxTotal {
			return fmt.Errorf("they hold a file of more than %d MiB, or more than %d GiB in all", maxFile>>20, maxTotal>>30)
		}
		spans[id], _, err = b.blobs.addFrom(content, size)
		return err
	})
	return func(mode uint32, id string) version {
		if !isFile(mode) {
			return version{}
		}
		return version{mode, b.blobs, spans[id]}
	}, err
}

// planCheckout returns the step that brings the user's files along with a fast-forward. It writes them itself, as
// Apply does, because git would run the repository's filters.
func (b *branching) planCheckout(ctx context.Context, move git.Move, changes *Changes) (func() error, error) {
	edits, err := b.imported.Between(ctx, move.Old, move.New)
	if err != nil {
		return nil, err
	}
	versions, err := b.load(ctx, edits)
	if err != nil {
		return nil, commitsRefused(err)
	}
	root, err := b.readBaseline()
	if err != nil {
		return nil, err
	}
	if root == nil || !b.state.Copy {
		root = &entry{}
	}
	pending := map[string]Change{}
	if changes.Pending {
		for _, f := range changes.Files {
			pending[f.Path] = f
		}
	}
	// Where the diff has the same change as the commits, write the diff's version. Its old side includes the edits that
	// the user had not committed, and it has the folder's line endings and not git's. Otherwise write the commit's.
	var asPending, asCommitted []Change
	g, omitted := b.guard(), root.omitted()
	w := writer{top: b.folder, temp: b.tempName()}
	for _, e := range edits {
		f := Change{Path: e.Path, old: versions(e.OldMode, e.OldID), new: versions(e.NewMode, e.NewID)}
		f.Kind = kindOf(f.old.exists(), f.new.exists())
		_, statErr := b.folder.Lstat(e.Path)
		exists := statErr == nil
		why := whyBarred(omitted, e.Path)
		if why == "" && exists && (g.hides(pattern.Fold(e.Path)) || b.state.hides(e.Path)) {
			why = replacesHidden
		}
		own, isPending := pending[e.Path]
		given := root.find(e.Path).version(changes.base)
		switch {
		case e.OldMode == git.ModeSubmodule && !f.new.exists(), !f.old.exists() && !f.new.exists():
			// A submodule's folder is left alone.
		case !f.new.exists() && b.state.Policy.Mode == profiles.Live:
			// The session could have deleted the file itself, and only told git to forget it.
		case why != "":
			b.out.Conflicts = append(b.out.Conflicts, Conflict{e.Path, why})
		case isPending && own.new.equalButForCRLF(f.new):
			asPending = append(asPending, own)
		case isPending && own.old.equalButForCRLF(f.old):
			f.old = own.old
			asCommitted = append(asCommitted, f)
		case isPending, w.conflict(ctx, f, nil) == "", !exists:
			asCommitted = append(asCommitted, f)
		case len(root.kids) > 0 && !given.isAt(b.folder, e.Path):
			// The user has changed the file since the session got it, which the look for conflicts will report.
			asCommitted = append(asCommitted, f)
		default:
			// The file is as the session left it, with edits beyond the commits.
		}
	}
	if err := b.asCheckedOut(ctx, move.New, asCommitted); err != nil {
		return nil, err
	}
	declined, err := b.declinedInMerge(ctx, move, pending)
	if err != nil {
		return nil, err
	}
	asPending = append(asPending, declined...)
	w.files = slices.Concat(asPending, asCommitted)
	sortChanges(w.files)
	b.out.Conflicts = append(b.out.Conflicts, w.conflicts(ctx)...)
	if len(b.out.Conflicts) > 0 {
		return nil, conflictError(b.out.Conflicts, "Name a new branch, and merge it.")
	}
	if err := cmp.Or(b.checkShown(asPending), b.checkBeyondDiff(asCommitted, pending)); err != nil {
		return nil, err
	}
	return func() (err error) {
		if err := b.saveBeforeApply(ctx, b.folder, w.files, true); err != nil {
			return err
		}
		if b.out.Files, err = w.writeForUser(ctx); err != nil {
			return err
		}
		wasPending := slices.DeleteFunc(w.files, func(f Change) bool {
			_, isPending := pending[f.Path]
			return !isPending
		})
		return b.addToBaseline(wasPending)
	}, nil
}

// declinedInMerge returns the pending changes by which the session ended the user's merge in favour of their own side.
func (b *branching) declinedInMerge(ctx context.Context, move git.Move, pending map[string]Change) ([]Change, error) {
	if !move.EndsMerge {
		return nil, nil
	}
	edits, err := b.imported.Declined(ctx, move)
	if err != nil {
		return nil, err
	}
	versions, err := b.load(ctx, edits)
	if err != nil {
		return nil, err
	}
	var files []Change
	for _, e := range edits {
		own, isPending := pending[e.Path]
		if isPending && own.new.equalButForCRLF(versions(e.NewMode, e.NewID)) {
			files = append(files, own)
		}
	}
	return files, nil
}

// asCheckedOut gives the new versions of these files the line endings and encoding that a checkout of commit would.
func (b *branching) asCheckedOut(ctx context.Context, commit string, files []Change) error {
	versions := map[string]*version{}
	for i, f := range files {
		if f.new.exists() && !f.new.isLink() && !f.new.isAt(b.folder, f.Path) {
			versions[f.Path] = &files[i].new
		}
	}
	return b.imported.CheckOut(ctx, commit, slices.Collect(maps.Keys(versions)), func(rel string, size int64, content io.Reader) (err error) {
		if size > maxFile {
			return fmt.Errorf("%s would hold more than %d MiB", git.Quote(rel), maxFile>>20)
		}
		versions[rel].at, _, err = b.blobs.addFrom(content, size)
		return err
	})
}

// checkBeyondDiff refuses files whose committed version is not the diff's, since a session could commit one thing and
// leave another to be read. An earlier version of a pending file is let through if no diff has been seen, as in Apply.
func (b *branching) checkBeyondDiff(files []Change, pending map[string]Change) error {
	if b.opts.AllowRisky || b.state.Policy.Mode == profiles.Live {
		return nil
	}
	shown, err := readStored(b.path(shownFile))
	if err != nil {
		return err
	}
	var beyond []string
	for _, f := range files {
		_, isPending := pending[f.Path]
		_, statErr := b.folder.Lstat(f.Path)
		exists := statErr == nil
		done := f.new.isAt(b.folder, f.Path) || f.Kind == Deleted && !exists
		if !done && (!isPending || shown != nil) {
			beyond = append(beyond, git.Quote(f.Path))
		}
	}
	if len(beyond) == 0 {
		return nil
	}
	return fault.New(fault.Failed, listed(errBeyondDiff, beyond),
		"Name a new branch, read it with `git log -p` and merge it; or insist with --allow-risky.")
}
