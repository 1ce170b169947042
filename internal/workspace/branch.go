package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/profiles"
)

// Branched is what came of ApplyBranch.
type Branched struct {
	Applied
	// Commit is the branch's new tip, and Commits how many it has that the current branch had not.
	Commit  string
	Commits int
	// Current says that it is the current branch, whose index and files have followed.
	Current bool
	// Left names the session's other branches, and its stash, that have commits which have not come back.
	Left []string
	// Submodules are those that the commits move to a commit which was none of their branches'.
	Submodules []string
}

// ErrUnsaved says that no container has bundled the session's latest commits.
var ErrUnsaved = errors.New("the session's latest commits have not left its sandbox yet")

// ApplyBranch brings the session's commits to a branch of the user's repository: a new one, or one that they
// descend from. Risky files in any of the commits need the same approval as in Apply. opts.Paths is not used.
func (w *Workspace) ApplyBranch(ctx context.Context, name string, opts ApplyOptions) (Branched, error) {
	b := &branching{ref: git.Heads + name, name: name, opts: opts}
	if !git.ValidRef(b.ref) || name == "HEAD" || name[0] == '-' {
		return b.out, fault.New(fault.Usage, fmt.Errorf("%q is not a valid name for a branch", name), "")
	}
	err := w.locked(ctx, func(s *store) error {
		b.store = s
		return b.run(ctx)
	})
	return b.out, err
}

// branching is one call of ApplyBranch.
type branching struct {
	*store
	ref, name string
	opts      ApplyOptions
	out       Branched

	repo     *git.Repo
	refs     git.Refs
	imported *git.Import
	folder   *nofollow.Dir
	blobs    *pack
}

func (b *branching) run(ctx context.Context) (err error) {
	known := b.state.Git[b.state.Borrowed]
	if err := b.ready(ctx, known); err != nil {
		return err
	}
	if err := b.lockUserFolder(ctx, b.state.Root); err != nil {
		return err
	}
	if err := b.openRepo(ctx); err != nil {
		return fmt.Errorf("open the repository: %w", err)
	}
	if b.folder, err = nofollow.Open(b.state.Root); err != nil {
		return err
	}
	defer b.folder.Close()
	if b.blobs, err = b.tempPack(); err != nil {
		return err
	}
	defer b.blobs.close()
	defer os.RemoveAll(b.path(importDir))
	if err := b.importBundle(ctx); err != nil {
		return fault.Default(fault.Failed, commitsRefused(err))
	}
	return b.deliver(ctx, known)
}

func (b *branching) openRepo(ctx context.Context) (err error) {
	if b.repo, err = b.gitHost().Find(ctx, b.state.Root); err != nil {
		return err
	}
	b.refs, err = b.repo.Refs(ctx)
	return err
}

func (b *branching) importBundle(ctx context.Context) (err error) {
	if err := b.remove(importDir); err != nil {
		return err
	}
	b.imported, err = b.repo.Import(ctx, b.path(importDir), b.path(bundleFile))
	return err
}

func commitsRefused(err error) error {
	return fmt.Errorf("the session's commits were refused: %w", err)
}

// deliver checks the imported commits, has them approved, and moves the branch. Nothing is written before the move.
func (b *branching) deliver(ctx context.Context, known gitState) (err error) {
	move := git.Move{Ref: b.ref, Old: b.refs.IDs[b.ref], Who: b.repo.Config}
	if move.New, err = b.chooseTip(ctx); err != nil {
		return err
	}
	riskyFiles, err := b.riskyInCommits(ctx, move.New, known.Head)
	if err != nil {
		return commitsRefused(err)
	}
	if err := b.checkMove(ctx, move); err != nil {
		return err
	}
	b.out.Current = b.refs.Branch == b.ref
	if err := b.checkFilters(ctx, move, known.Head); err != nil {
		return err
	}
	if b.out.Current {
		if move.EndsMerge, err = b.endsMerge(ctx, move); err != nil {
			return err
		}
		changes, err := b.changes(ctx)
		if err != nil {
			return err
		}
		defer changes.Close()
		if move.Checkout, err = b.planCheckout(ctx, move, changes); err != nil {
			return err
		}
	}
	const hint = "Add --allow-risky, best with a new branch, which you can read before you check it out."
	if err := b.opts.approve(riskyFiles, &b.out.Applied, hint); err != nil {
		return err
	}
	if err := b.imported.Deliver(ctx, move); err != nil {
		return err
	}
	b.out.Commit = move.New
	return b.recordDelivery(ctx, known)
}

// recordDelivery notes which of the session's commits the user has now, and which are left.
func (b *branching) recordDelivery(ctx context.Context, known gitState) error {
	known.Known = append([]string{b.out.Commit}, known.Known...)
	b.state.Git[b.state.Borrowed] = known
	tips, _ := b.newTips(ctx)
	for _, ref := range slices.Sorted(maps.Keys(tips)) {
		cameAlong := b.imported.Tips[ref] == tips[ref] && b.imported.Descends(ctx, b.out.Commit, tips[ref])
		if cameAlong {
			known.Known = append(known.Known, tips[ref])
		} else if ref != "HEAD" {
			b.out.Left = append(b.out.Left, strings.TrimPrefix(strings.TrimPrefix(ref, git.Heads), "refs/"))
		}
	}
	b.state.Git[b.state.Borrowed] = known
	// With nothing left that the user lacks, the private git folder can be made again from theirs.
	refs, err := git.ReadRefs(ctx, b.gitFolder(b.state.Borrowed))
	tips, _ = b.newTips(ctx)
	allDelivered := err == nil && len(tips) == 0 && refs.IDs[git.StashRef] == ""
	if allDelivered && b.out.Current && !b.holdsObjects(ctx, b.state.Borrowed) {
		known.Settled = refs.Sum()
		b.state.Git[b.state.Borrowed] = known
	}
	return b.writeState()
}

// ready says why there is no bundle to import, if there is none.
func (b *branching) ready(ctx context.Context, known gitState) error {
	tips, sum := b.newTips(ctx)
	switch {
	case len(tips) > 0 && sum != known.Captured:
		return ErrUnsaved
	case known.Bundled && sum == known.Captured:
		return nil
	case known.Bundled:
		return errors.New("the session has no new commits: those that it made are in your repository, or it has taken them back")
	case b.state.Borrowed == "" && b.state.Policy.Git == profiles.GitShared && !b.state.Copy:
		return errors.New("the session shared your git folder, so its commits are there already")
	case b.state.Borrowed == "":
		return fault.New(fault.Failed, errors.New("the session was not given the repository's history, so it has no commits that fit it"),
			"`sandbox apply` brings its files.")
	}
	return fault.New(fault.Failed, errors.New("the session has made no commits"), "`sandbox apply` brings its files.")
}

// chooseTip takes the session's branch of the same name, else its HEAD, else its only new branch. The stash is taken
// only by name.
func (b *branching) chooseTip(ctx context.Context) (string, error) {
	// The name stash-N stands for stash@{N}.
	n, hasPrefix := strings.CutPrefix("refs/"+b.name, olderStash)
	isNumber := n != "" && strings.Trim(n, "0123456789") == ""
	if hasPrefix && isNumber {
		if tips, _ := b.newTips(ctx); tips[olderStash+n] != "" {
			return tips[olderStash+n], nil
		}
		return "", fault.New(fault.Failed, fmt.Errorf("the session has no stash@{%s} to bring", n), "")
	}
	tips := maps.Clone(b.imported.Tips)
	for _, ref := range []string{b.ref, "refs/" + b.name, "HEAD"} {
		if id := tips[ref]; id != "" {
			return id, nil
		}
	}
	delete(tips, git.StashRef)
	if len(tips) == 0 {
		return "", fault.New(fault.Failed, errors.New("the session has made no commits, but has stashed changes"),
			"--branch stash brings them, for `git stash apply refs/heads/stash`.")
	}
	if ids := slices.Compact(slices.Sorted(maps.Values(tips))); len(ids) == 1 {
		return ids[0], nil
	}
	names := strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(tips)), ", "), git.Heads, "")
	return "", fault.New(fault.Failed, fmt.Errorf("the session committed to several branches: %.300s", names), "Give --branch one of those names.")
}

func (b *branching) checkMove(ctx context.Context, move git.Move) error {
	hint := "Name a new branch, and merge it."
	if strings.HasPrefix("refs/"+b.name, git.StashRef) {
		hint = "A stash comes only under this name: rename your branch with `git branch -m`, then try again."
	}
	for other := range b.refs.IDs {
		// A reference is a file, so it can neither be another's folder nor, on some file systems, differ only in case.
		clashes := nofollow.Under(other, b.ref) || nofollow.Under(b.ref, other) || strings.EqualFold(other, b.ref)
		if clashes && other != b.ref {
			return fault.New(fault.Failed, fmt.Errorf("the branch %s is in the way of %s", strings.TrimPrefix(other, git.Heads), b.name), hint)
		}
	}
	if how := b.repo.InUse(ctx, b.ref); how != "" {
		return fault.New(fault.Failed, fmt.Errorf("the branch %s is %s", b.name, how), hint)
	}
	if !b.imported.Descends(ctx, move.New, move.Old) {
		return fault.New(fault.Failed, fmt.Errorf("the branch %s has moved: it has commits that the session's do not follow", b.name), hint)
	}
	return nil
}

// endsMerge reports whether the user is in the middle of a merge. Only commits that finish it may then move their branch.
func (b *branching) endsMerge(ctx context.Context, move git.Move) (bool, error) {
	merging := b.repo.Merging()
	for _, other := range merging {
		if !b.imported.Descends(ctx, move.New, other) {
			return false, fault.New(fault.Failed, errors.New("you are in the middle of a merge that the session's commits do not finish"),
				"Finish or abort it, or name a new branch.")
		}
	}
	return len(merging) > 0, nil
}

// riskyInCommits returns the risky paths that any of the commits changes, since any of them can be checked out. It also
// fills in the result's Commits and Submodules.
func (b *branching) riskyInCommits(ctx context.Context, tip, start string) ([]Change, error) {
	edits, count, err := b.imported.Touched(ctx, tip, b.refs.Head)
	if err != nil {
		return nil, err
	}
	// The commits may build on an older one, and so bring back what has been removed since.
	overall, err := b.imported.Between(ctx, start, tip)
	if err != nil {
		return nil, err
	}
	for _, e := range overall {
		known, hasGitFolder := b.state.Git[nameFor(e.Path)]
		if hasGitFolder && e.NewMode == git.ModeSubmodule && !slices.Contains(known.Known, e.NewID) {
			b.out.Submodules = append(b.out.Submodules, e.Path)
		}
	}
	b.out.Commits = count
	edits = append(edits, overall...)
	// Only the risk of a symlink or of a HEAD file depends on its content.
	versions, err := b.load(ctx, slices.DeleteFunc(slices.Clone(edits), func(e git.Edit) bool {
		return e.NewMode != git.ModeSymlink && !strings.EqualFold(path.Base(e.Path), "HEAD")
	}))
	if err != nil {
		return nil, err
	}
	g, files := b.guard(), map[string]Change{}
	for _, e := range edits {
		risk := g.fileRisk(e.Path, versions(e.NewMode, e.NewID), func(name string) bool {
			_, err := b.folder.Lstat(path.Join(path.Dir(e.Path), name))
			return err == nil
		})
		if risk != "" {
			files[e.Path] = Change{Path: e.Path, Kind: kindOf(e.OldMode != 0, e.NewMode != 0), Risk: risk}
		}
	}
	sorted := slices.Collect(maps.Values(files))
	sortChanges(sorted)
	return sorted, nil
}
