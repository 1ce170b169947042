package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// The user's git filters, such as git-crypt and Git LFS, run neither in a container nor in a fast-forward.
var (
	errUnfiltered = errors.New("the commits hold these files as they are, without your git filter, so nothing was applied")
	errUnsmudged  = errors.New("the commits change these files, which only your git filter can check out, so nothing was applied")
)

// checkFilters refuses commits that would put a filtered file's raw content, such as a secret's plain text, in the
// history, and a fast-forward that would put its stored form in the folder. start is the commit that the session began at.
func (b *branching) checkFilters(ctx context.Context, move git.Move, start string) error {
	edits, _, err := b.imported.Touched(ctx, move.New, b.refs.Head)
	if err != nil {
		return err
	}
	edits = slices.DeleteFunc(edits, isNoRegularFile)
	var paths []string
	for _, e := range edits {
		paths = append(paths, e.Path)
	}
	slices.Sort(paths)
	filters, err := b.imported.Filtered(ctx, b.folder, slices.Compact(paths), start, move.New)
	if err != nil || len(filters) == 0 {
		return err
	}
	isUnfiltered := func(e git.Edit) bool { return filters[e.Path] == "" || isNoRegularFile(e) }
	// A merge or a rebase carries versions that the user's own git has made.
	raw, err := b.imported.NewVersions(ctx, slices.DeleteFunc(edits, isUnfiltered), b.refs)
	if err != nil {
		return err
	}
	if len(raw) > 0 {
		return fault.New(fault.Failed, listed(errUnfiltered, withFilters(raw, filters)),
			"Bring the files with a plain `sandbox apply`, and commit them yourself.")
	}
	if !b.out.Current {
		return nil
	}
	written, err := b.imported.Between(ctx, move.Old, move.New)
	if err != nil {
		return err
	}
	written = slices.DeleteFunc(written, isUnfiltered)
	if len(written) == 0 {
		return nil
	}
	return fault.New(fault.Failed, listed(errUnsmudged, withFilters(written, filters)), "Name a new branch, and merge it.")
}

func isNoRegularFile(e git.Edit) bool {
	return e.NewMode != git.ModeFile && e.NewMode != git.ModeExecutable
}

// withFilters returns a line for each edited path.
func withFilters(edits []git.Edit, filters map[string]string) (lines []string) {
	for _, e := range edits {
		lines = append(lines, fmt.Sprintf("%s: filter %s", git.Quote(e.Path), git.Quote(filters[e.Path])))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
