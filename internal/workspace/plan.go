package workspace

import (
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
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

const (
	maxMounts   = 1000
	maxWarnings = 10
)

// What a mask shows, in the session's folder.
const (
	emptyFile   = "empty-file"
	emptyFolder = "empty-folder"
)

// plan is what a container gets.
type plan struct {
	mounts                []engine.Mount
	env, hidden, warnings []string
	probe                 string
	// guards has the targets of the mounts that only pin or protect a path of the host.
	guards map[string]bool
	// newCopy says that the private copy has just been made.
	newCopy bool
}

func (p *plan) warn(format string, args ...any) {
	if len(p.warnings) < maxWarnings {
		p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
	} else if len(p.warnings) == maxWarnings {
		p.warnings = append(p.warnings, "further warnings about the workspace are not shown")
	}
}

func (p *plan) writable() (folders []string) {
	for _, m := range p.mounts {
		if m.Writable && !p.guards[m.Target] {
			folders = append(folders, m.Source)
		}
	}
	return folders
}

// isPin reports whether m is there only to keep a folder from being renamed.
func (p *plan) isPin(m engine.Mount) bool { return m.Writable && p.guards[m.Target] }

// holder returns the mount through which the container sees target, and the way down from it.
func (p *plan) holder(target string) (holder engine.Mount, rel string, found bool) {
	for _, m := range p.mounts {
		if inner, inside := relative(m.Target, target); inside && (!found || len(inner) < len(rel)) {
			holder, rel, found = m, inner, true
		}
	}
	return holder, rel, found
}

// add mounts m in place of any other at its target. If pinned, every writable folder above it becomes a mount too,
// since the container could rename one and so move m aside.
func (p *plan) add(m engine.Mount, pinned bool) {
	holder, rel, found := p.holder(path.Dir(m.Target))
	if pinned && found && holder.Writable {
		for ; rel != ""; rel, _ = nofollow.Split(rel) {
			pin := engine.Mount{Source: path.Join(holder.Source, rel), Target: path.Join(holder.Target, rel), Writable: true}
			p.mounts = append(p.mounts, pin)
			p.guards[pin.Target] = true
		}
	}
	delete(p.guards, m.Target)
	p.mounts = slices.DeleteFunc(p.mounts, func(other engine.Mount) bool { return other.Target == m.Target })
	p.mounts = append(p.mounts, m)
}

// protect makes a path of a writable mount read-only.
func (p *plan) protect(target string) {
	if holder, rel, _ := p.holder(target); holder.Writable && len(p.mounts) <= maxMounts {
		p.add(engine.Mount{Source: path.Join(holder.Source, rel), Target: target}, true)
		p.guards[target] = true
	}
}

// mask covers a path with an empty file or folder. A symlink cannot be covered, and holds nothing.
func (o *opening) mask(target string, mode fs.FileMode) error {
	source := o.path(emptyFile)
	var err error
	switch {
	case mode&fs.ModeSymlink != 0 || len(o.plan.mounts) > maxMounts:
		return nil
	case mode.IsDir():
		source = o.path(emptyFolder)
		err = os.MkdirAll(source, 0o755)
	default:
		err = os.WriteFile(source, nil, 0o644)
	}
	o.plan.add(engine.Mount{Source: source, Target: target}, true)
	return err
}

// planMounts decides on every mount of the container.
func (o *opening) planMounts(ctx context.Context, folder *nofollow.Dir, sv *survey) error {
	p := &o.plan
	top := engine.Mount{Source: o.Root, Target: o.Root, Writable: o.Policy.Mode != profiles.ReadOnly}
	p.guards, p.hidden = map[string]bool{}, o.state.Hidden
	if o.state.Copy {
		top.Source = o.path(copyDir)
	}
	p.add(top, false)
	if err := o.clearPlaced(); err != nil {
		return err
	}
	var err error
	if o.state.Copy {
		err = o.maskLeftovers()
	} else {
		err = o.planGuards(sv)
	}
	if err != nil {
		return err
	}
	o.planDotEnv()
	if err := o.planGit(ctx, folder, sv); err != nil {
		return err
	}
	if err := o.planExtras(ctx); err != nil {
		return err
	}
	if len(p.mounts) > maxMounts {
		return fault.New(fault.Usage, fmt.Errorf("guarding the hidden and protected files takes more than %d mounts", maxMounts),
			"Use a profile in review mode, or hide and protect whole folders.")
	}
	p.probe = p.chooseProbe(top, sv.root)
	return nil
}

// chooseProbe returns a path that the container has only if top is really mounted, or "". An engine that cannot see the
// folder makes an empty one with the mount points in it, so a mount point proves nothing.
func (p *plan) chooseProbe(top engine.Mount, root *entry) string {
	for _, e := range root.kids {
		target := path.Join(top.Target, e.name)
		if slices.ContainsFunc(p.mounts, func(m engine.Mount) bool { return nofollow.Under(target, m.Target) }) {
			continue
		}
		info, err := os.Lstat(path.Join(top.Source, e.name))
		if err == nil && info.Mode()&os.ModeSymlink == 0 {
			return target
		}
	}
	return ""
}

// planGuards protects and masks within the user's own folder.
func (o *opening) planGuards(sv *survey) (err error) {
	protected := map[string]bool{}
	for _, rel := range sv.protected {
		protected[rel] = true
	}
	shared := o.Policy.Git == profiles.GitShared
	sv.root.walk("", func(rel string, e *entry) {
		guarded := protected[rel] || len(sv.runs) > 0 && sv.runs[pattern.Fold(rel)] != ""
		rest, inSharedGit := "", false
		if shared {
			rest, inSharedGit = inGit(rel)
		}
		target := path.Join(o.Root, rel)
		switch {
		case e.user.IsLink():
			// A mount would follow it. The survey has guarded its target instead.
		case e.role == leftOut && e.user.Mode.IsDir() && o.isNative(rel):
			source := path.Join(o.path(nativeDir), nameFor(rel))
			o.state.Mounted = append(o.state.Mounted, rel)
			o.plan.add(engine.Mount{Source: source, Target: target, Writable: true}, false)
			err = errors.Join(err, os.MkdirAll(source, 0o755))
		case e.role == hidden || e.role == leftOut || e.role == gitFolder && !shared:
			err = errors.Join(err, o.mask(target, e.user.Mode))
		case inSharedGit && rest == "objects" && o.Policy.Mode == profiles.Live:
			// Pinned, so that other sessions can borrow it meanwhile.
			o.plan.add(engine.Mount{Source: target, Target: target, Writable: true}, true)
			o.plan.guards[target] = true
		case guarded, e.role == gitFolder, inSharedGit && rest != "" && steersGit(rest) && e.name != "git-rebase-todo":
			o.plan.protect(target)
		}
	})
	return err
}

// maskLeftovers covers the files in the private copy that the session changed before they became hidden.
func (o *opening) maskLeftovers() error {
	if len(o.state.Masked) == 0 {
		return nil
	}
	private, err := nofollow.Own(o.path(copyDir))
	if err != nil {
		return err
	}
	defer private.Close()
	for _, rel := range o.state.Masked {
		if st, statErr := private.Lstat(rel); statErr == nil {
			err = errors.Join(err, o.mask(path.Join(o.Root, rel), st.Mode))
		}
	}
	return err
}
