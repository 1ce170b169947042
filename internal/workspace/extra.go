package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// planExtras adds the user's own mounts, without the sockets or the files of ours in them.
func (o *opening) planExtras(ctx context.Context) error {
	extras, err := o.request().Extras()
	if err != nil {
		return err
	}
	slices.SortFunc(extras, func(a, b profiles.Mount) int { return cmp.Compare(a.Target, b.Target) })
	for _, m := range extras {
		info, err := os.Lstat(m.Source)
		if err != nil {
			return err
		}
		if err := o.readyMountPoint(m.Target, info.IsDir()); err != nil {
			return err
		}
		if !m.Writable && nofollow.Under(o.Root, m.Target) {
			// A pin beneath this read-only mount would make that part of the workspace writable again.
			o.plan.mounts = slices.DeleteFunc(o.plan.mounts, func(inner engine.Mount) bool {
				return o.plan.isPin(inner) && nofollow.Under(m.Target, inner.Target)
			})
		}
		holder, _, _ := o.plan.holder(path.Dir(m.Target))
		o.plan.add(engine.Mount(m), holder.Source != o.path(copyDir))
		if o.bypassesGuards(m, info.IsDir()) {
			o.plan.warn("the mount %s overlaps the workspace: through it nothing is hidden, protected or reviewed", m.Source)
		}
		if o.Mirrored && nofollow.Under(wire.HomePath, path.Dir(m.Target)) {
			o.plan.warn("a remote engine cannot keep the mount at %s read-only, since it is in the home folder; changes to it never come back", m.Target)
		}
		if info.IsDir() {
			if err := o.maskWithin(ctx, m); err != nil {
				return fmt.Errorf("mount %s: %w", m.Source, err)
			}
		}
	}
	// The workspace may lie in one of them.
	return o.readyMountPoint(o.Root, true)
}

// bypassesGuards reports whether a mount of the user's is a second way to the workspace's files.
func (o *opening) bypassesGuards(m profiles.Mount, isDir bool) bool {
	// A mount around the workspace is harmless if the workspace's own mount covers that part of it.
	if inner, around := relative(m.Source, o.Root); around && path.Join(m.Target, inner) != o.Root {
		return true
	}
	_, within := relative(o.Root, m.Source)
	return within && (m.Writable || isDir)
}

// readyMountPoint keeps the engine from creating a mount point, as root, in a folder of the host.
func (o *opening) readyMountPoint(target string, isDir bool) error {
	holder, dir, found := o.plan.holder(path.Dir(target))
	rel := nofollow.Join(dir, path.Base(target))
	if !found {
		return nil
	}
	if holder.Source == o.path(copyDir) && o.putInCopy(rel, isDir, "") {
		return nil
	}
	if top, err := nofollow.Open(holder.Source); err == nil {
		defer top.Close()
		if st, err := top.Lstat(rel); err == nil && !st.IsLink() && st.Mode.IsDir() == isDir {
			return nil
		}
	}
	return fault.New(fault.Usage, fmt.Errorf("%s lies within the mount %s, and has no mount point there", target, holder.Target),
		"Create it first, or choose another place, as in --mount SRC:DST.")
}

// maskWithin covers what must not be reached through a mount of the user's.
func (o *opening) maskWithin(ctx context.Context, m profiles.Mount) error {
	top, err := nofollow.Open(m.Source)
	if err != nil {
		return err
	}
	defer top.Close()
	ours := func(rel string) bool { return slices.Contains(o.Dirs.Own(), path.Join(m.Source, rel)) }
	covered := func(rel string) bool { return path.Join(m.Target, rel) == o.Root }
	node, err := top.Scan(ctx, func(rel string) bool { return !ours(rel) && !covered(rel) })
	if err != nil {
		return err
	}
	node.Walk("", func(rel string, n *nofollow.Node) bool {
		if !covered(rel) && (ours(rel) || n.IsSpecial() || n.Err != nil) {
			err = errors.Join(err, o.mask(path.Join(m.Target, rel), n.Mode))
		}
		return true
	})
	return err
}

// makeOwnDirs creates our own folders, since a broad mount can only hide those that exist.
func (cfg Config) makeOwnDirs() error {
	for _, own := range cfg.Dirs.Own() {
		if err := os.MkdirAll(own, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
