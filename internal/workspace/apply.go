package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// tempPrefix begins the name of a file that is being applied.
const tempPrefix = ".sandbox-apply-"

// ApplyOptions says what may be applied.
type ApplyOptions struct {
	// Paths are files or folders, relative to the workspace. None means all.
	Paths []string
	// AllowRisky applies risky files without a question.
	AllowRisky bool
	// Merge joins the changes to a file that the user has edited too. What cannot be joined stays pending, and the rest is written.
	Merge bool
	// Confirm, if set, is asked about the risky files, and nothing is written unless it agrees.
	Confirm func(risky []Change) (bool, error)
}

// Applied is what came of an apply. After a refusal Conflicts or Risky says why, as the error does.
type Applied struct {
	Files     []Change
	Conflicts []Conflict
	Risky     []Change
}

// Why an apply wrote nothing.
var (
	ErrConflict = errors.New("the folder has changed since the session was given it, so nothing was applied")
	ErrRisky    = errors.New("your machine would run some of these files without asking, so nothing was applied")
)

// Apply writes a snapshot's bytes to the user's folder: all that were chosen, or none if one conflicts and
// opts.Merge is not set. The container may be running. If it is cut short, it can be called again.
func (w *Workspace) Apply(ctx context.Context, changes *Changes, opts ApplyOptions) (Applied, error) {
	if !changes.Pending && len(changes.Files) > 0 {
		return Applied{}, errLive()
	}
	files, err := changes.Select(opts.Paths)
	if err != nil || len(files) == 0 {
		return Applied{}, err
	}
	var applied Applied
	// The lock is not held while the user thinks, so the conflicts are looked for twice.
	err = w.locked(ctx, func(s *store) error { return s.apply(ctx, files, opts.Merge, &applied, checkOnly) })
	if err != nil {
		return applied, err
	}
	if err := opts.approve(files, &applied, "Read them in `sandbox diff`, then add --allow-risky or leave them out."); err != nil {
		return applied, err
	}
	err = w.locked(ctx, func(s *store) error { return s.apply(ctx, files, opts.Merge, &applied, checkAndWrite) })
	return applied, err
}

// Select returns the files that are, or lie beneath, one of paths. No paths means all.
func (c *Changes) Select(paths []string) ([]Change, error) {
	if len(paths) == 0 {
		return c.Files, nil
	}
	chosen := make([]bool, len(c.Files))
	for _, given := range paths {
		rel := cleanPath(given)
		found := false
		for i, f := range c.Files {
			if nofollow.Under(rel, f.Path) {
				chosen[i], found = true, true
			}
		}
		if !found {
			return nil, fault.New(fault.Failed, fmt.Errorf("%s has no pending change", given), "`sandbox diff --stat` lists those that have.")
		}
	}
	var files []Change
	for i, f := range c.Files {
		if chosen[i] {
			files = append(files, f)
		}
	}
	return files, nil
}

// approve returns ErrRisky, and notes the files in applied, unless the risky ones among files are allowed.
func (o ApplyOptions) approve(files []Change, applied *Applied, hint string) error {
	found := risky(files)
	if len(found) == 0 || o.AllowRisky {
		return nil
	}
	if o.Confirm != nil {
		if yes, err := o.Confirm(found); yes || err != nil {
			return err
		}
	}
	applied.Risky = found
	return fault.New(fault.Failed, listed(ErrRisky, riskLines(found)), hint)
}

func riskLines(files []Change) []string {
	lines := make([]string, len(files))
	for i, f := range files {
		lines[i] = git.Quote(f.Path) + ": " + f.Risk
	}
	return lines
}

// listed returns err followed by the first of some lines.
func listed(err error, lines []string) error {
	const most = 50
	if len(lines) > most {
		lines = append(slices.Clip(lines[:most]), fmt.Sprintf("and %d more", len(lines)-most))
	}
	return fmt.Errorf("%w:\n  %s", err, strings.Join(lines, "\n  "))
}

// applyPass says how far an apply goes.
type applyPass int

const (
	checkOnly applyPass = iota
	checkAndWrite
)

// apply looks for conflicts, and then changes the user's folder if pass says so.
func (s *store) apply(ctx context.Context, files []Change, merge bool, applied *Applied, pass applyPass) error {
	if s.state.Root == "" {
		return errors.New("the session's changes have been discarded")
	}
	if err := s.lockUserFolder(ctx, s.state.Root); err != nil {
		return err
	}
	folder, err := nofollow.Open(s.state.Root)
	if err != nil {
		return fault.New(fault.Failed, err, "If the folder has moved, pipe `sandbox diff` to `git apply` there.")
	}
	defer folder.Close()
	w := writer{top: folder, temp: s.tempName(), files: files}
	if private, err := nofollow.Own(s.path(copyDir)); err == nil {
		defer private.Close()
		// A folder that the session has emptied but kept stays for the user too.
		w.keep = func(rel string) bool {
			st, err := private.Lstat(rel)
			return err == nil && st.Mode.IsDir()
		}
	}
	applied.Conflicts = w.conflicts(ctx)
	if len(applied.Conflicts) > 0 && !merge {
		return conflictError(applied.Conflicts,
			"`sandbox apply --merge` joins changes to different parts of a file. Or apply the others with `sandbox apply -- PATH...`.")
	}
	if len(applied.Conflicts) > 0 {
		merged, err := s.tempPack()
		if err != nil {
			return err
		}
		defer merged.close()
		if w.files, applied.Conflicts, err = s.mergeConflicts(ctx, merged, w, applied.Conflicts); err != nil {
			return err
		}
		if len(w.files) == 0 {
			return errUnmerged(applied.Conflicts)
		}
	}
	if pass == checkOnly {
		return nil
	}
	if err := s.saveBeforeApply(ctx, folder, w.files, false); err != nil {
		return err
	}
	if applied.Files, err = w.writeForUser(ctx); err != nil {
		kind, _ := fault.Describe(err)
		err = fault.New(kind, err, "Run `sandbox apply` again to finish.")
	}
	if err == nil && len(applied.Conflicts) > 0 {
		err = errUnmerged(applied.Conflicts)
	}
	if failure := s.addToBaseline(applied.Files); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// tempName is the name of this session's temporary file, in whichever folder it writes.
func (s *store) tempName() string { return tempPrefix + nameFor(s.dir) }

func conflictError(conflicts []Conflict, hint string) error {
	return fault.New(fault.Failed, listed(ErrConflict, conflictLines(conflicts)), hint)
}

func conflictLines(conflicts []Conflict) []string {
	lines := make([]string, len(conflicts))
	for i, c := range conflicts {
		lines[i] = git.Quote(c.Path) + ": " + c.Reason
	}
	return lines
}
