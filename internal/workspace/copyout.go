package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// Why CopyOut wrote nothing.
var (
	errExists    = errors.New("these files are there already, so nothing was copied")
	errRiskyCopy = errors.New("your machine would run some of these files without asking, so nothing was copied")
)

// Copied is what came of CopyOut.
type Copied struct {
	// Target is the file or folder on the host.
	Target string
	// Files have paths that are relative to the folder that holds Target.
	Files    []Change
	Withheld []Withheld
}

// CopyOut copies a file or folder of the private copy, ignored or not, to dest, or into dest if that is a folder. It
// overwrites nothing, follows no symlink of the session's, and needs the same approval for risky files as Apply.
// opts.Paths is not used. If it is cut short, the same call finishes it.
func (w *Workspace) CopyOut(ctx context.Context, rel, dest string, opts ApplyOptions) (Copied, error) {
	c := &copier{source: cleanPath(rel)}
	if err := c.setTarget(dest); err != nil {
		return Copied{}, err
	}
	snapshot := &Changes{}
	defer snapshot.Close()
	err := w.locked(ctx, func(s *store) error {
		c.comparison = &comparison{store: s, out: snapshot, guard: s.guard()}
		return c.gather(ctx)
	})
	if err != nil {
		return Copied{}, err
	}
	parent, err := nofollow.Open(path.Dir(c.target))
	if err != nil {
		return Copied{}, err
	}
	defer parent.Close()
	out := writer{top: parent, temp: c.tempName(), files: snapshot.Files}
	if conflicts := out.conflicts(ctx); len(conflicts) > 0 {
		return Copied{}, fault.New(fault.Failed, listed(errExists, conflictLines(conflicts)), "Name another destination, or move them away.")
	}
	err = opts.approve(out.files, &Applied{}, "")
	if errors.Is(err, ErrRisky) {
		return Copied{}, fault.New(fault.Failed, listed(errRiskyCopy, riskLines(risky(out.files))), "Add --allow-risky, or copy less.")
	}
	if err != nil {
		return Copied{}, err
	}
	files, err := out.writeForUser(ctx)
	return Copied{Target: c.target, Files: files, Withheld: snapshot.Withheld}, err
}

// copier is one call of CopyOut.
type copier struct {
	*comparison
	// source is relative to the workspace. target is absolute, and its folder has no symlink in its path.
	source, target string
}

// setTarget sets the target as cp would.
func (c *copier) setTarget(dest string) error {
	full, err := filepath.Abs(dest)
	if err != nil {
		return err
	}
	info, err := os.Stat(full)
	isFolder := err == nil && info.IsDir()
	switch {
	case isFolder && c.source == "":
		return fault.New(fault.Usage, fmt.Errorf("%s exists", dest), "Name a new folder for the whole workspace.")
	case isFolder:
		full = filepath.Join(full, path.Base(c.source))
	case strings.HasSuffix(dest, "/") && c.source != "":
		return fault.New(fault.Failed, fmt.Errorf("%s is not a folder", dest), "Create it first, or leave out the last slash.")
	}
	parent := dirs.Resolve(filepath.Dir(full))
	if info, err := os.Stat(parent); err != nil || !info.IsDir() {
		return fault.New(fault.Failed, fmt.Errorf("%s is not a folder", parent), "Create it first.")
	}
	c.target = filepath.Join(parent, filepath.Base(full))
	return nil
}

// gather takes a snapshot of the source.
func (c *copier) gather(ctx context.Context) (err error) {
	if !c.hasCopy() {
		return fault.New(fault.Failed, errors.New("the session has no copy of the workspace"),
			"It worked on your folder itself, changed nothing, or was applied or discarded. Look in your folder.")
	}
	if c.top, err = nofollow.Own(c.path(copyDir)); err != nil {
		return err
	}
	defer c.top.Close()
	dir, name := nofollow.Split(c.source)
	parent, err := c.top.Sub(dir)
	var folder *nofollow.Node
	if err == nil {
		defer parent.Close()
		folder, err = parent.Scan(ctx, func(rel string) bool { return nofollow.Under(name, rel) })
	}
	if nofollow.IsMissing(err) || err == nil && name != "" && folder.Kid(name) == nil {
		return fault.New(fault.Failed, fmt.Errorf("the session has no %s", git.Quote(c.source)),
			"A path is relative to the workspace, and may not lead through a symlink.")
	} else if err != nil {
		return err
	}
	node := folder
	if name != "" {
		node = folder.Kid(name)
	}
	if err := c.add(ctx, folder, node, ""); err != nil {
		return err
	}
	sortChanges(c.out.Files)
	return nil
}

// add takes node, which lies in folder, at inner beneath the source.
func (c *copier) add(ctx context.Context, folder, node *nofollow.Node, inner string) error {
	rel := nofollow.Join(c.source, inner)
	_, inGitFolder := inGit(pattern.Fold(rel))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case slices.Contains(c.state.Placed, rel) && len(node.Kids) == 0:
		return nil
	case inGitFolder:
		return c.withhold(rel, "git's own files are never copied")
	case c.state.hides(rel):
		return c.withhold(rel, "it is hidden")
	case node.Err != nil:
		return c.withhold(rel, fault.WithoutPath(node.Err).Error())
	case node.IsSpecial():
		return c.withhold(rel, nofollow.ErrSpecial.Error())
	case !node.Mode.IsDir():
		return c.addFile(folder, node, inner)
	}
	for _, kid := range node.Kids {
		if err := c.add(ctx, node, kid, nofollow.Join(inner, kid.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) addFile(folder, node *nofollow.Node, inner string) error {
	f := Change{Path: nofollow.Join(c.source, inner), Kind: Added}
	if node.Size > maxFile {
		return c.withhold(f.Path, reasonTooLarge)
	}
	err := c.addToSnapshot(&f, maxFile)
	if errors.Is(err, errChanging) || errors.Is(err, errFull) {
		return c.withhold(f.Path, err.Error())
	}
	if err != nil {
		return err
	}
	hasSibling := func(name string) bool { return folder.Kid(name) != nil }
	f.Risk = cmp.Or(c.guard.risk(f.Path), c.riskAtTarget(inner, f.new, hasSibling))
	f.Path = nofollow.Join(path.Base(c.target), inner)
	c.out.Files = append(c.out.Files, f)
	return nil
}

// riskAtTarget judges a file where it will land. Outside the workspace, a symlink must stay within what is copied.
func (c *copier) riskAtTarget(inner string, v version, hasSibling func(string) bool) string {
	if rel, inside := relative(c.state.Root, path.Join(c.target, inner)); inside {
		return c.guard.fileRisk(rel, v, hasSibling)
	}
	outside := newGuard(c.target, c.state.Policy, nil)
	if why := outside.risk(path.Base(c.target)); why != "" {
		return why
	}
	if inner == "" && v.isLink() {
		return riskLeaves
	}
	return outside.fileRisk(cmp.Or(inner, path.Base(c.target)), v, hasSibling)
}
