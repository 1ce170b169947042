package docker

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// plan is a spec in a form that the daemon can apply.
type plan struct {
	engine.Spec
	// recursive lists the targets whose mounts bring along those beneath them.
	recursive []string
	// blanks are the paths that get an empty read-only folder.
	blanks   []string
	warnings []string
	// volume is the session's, on a remote daemon.
	volume string
}

// fit takes out of spec the limits that the daemon would refuse. Which limits hold is read from inside, and reported there.
func (d daemon) fit(spec engine.Spec) (plan, error) {
	p := plan{Spec: spec}
	if !d.Seccomp {
		p.warnings = append(p.warnings, d.Info.Name+" runs containers without a seccomp filter")
	}
	if !d.Memory {
		p.Memory = 0
	}
	p.CPUs = min(p.CPUs, float64(d.Info.CPUs))
	if !d.CPU {
		p.CPUs = 0
	}
	if !d.PIDs {
		p.PIDs = 0
	}
	if p.Memory > 0 && !d.Swap {
		p.warnings = append(p.warnings, d.Info.Name+" cannot keep a container out of swap here")
	}
	if d.Info.Rootless && d.Info.Native {
		table, err := mountinfo.GetMounts(nil)
		if err != nil {
			return p, err
		}
		points := make([]string, len(table))
		for i, entry := range table {
			points[i] = entry.Mountpoint
		}
		p.coverSubmounts(points)
	}
	p.Mounts = engine.OuterFirst(p.Mounts)
	return p, nil
}

// coverSubmounts is for a rootless engine, which the kernel does not let bind a folder without the mounts beneath
// it. They come along, and each is covered, since it would stay writable under a read-only mount.
func (p *plan) coverSubmounts(points []string) {
	slices.Sort(points) // Outer ones come first.
	asked := engine.OuterFirst(p.Mounts)
	p.Mounts = slices.Clone(asked)
	for _, m := range asked {
		var covered []string
		for _, point := range points {
			rest, beneath := strings.CutPrefix(point, strings.TrimSuffix(m.Source, "/")+"/")
			if !beneath || rest == "" {
				continue
			}
			p.recursive = append(p.recursive, m.Target)
			target := path.Join(m.Target, rest)
			underCover := slices.ContainsFunc(covered, func(cover string) bool { return dirs.Within(cover, target) })
			underInnerMount := slices.ContainsFunc(asked, func(inner engine.Mount) bool {
				return len(inner.Target) > len(m.Target) && dirs.Within(inner.Target, target)
			})
			if underCover || underInnerMount {
				continue
			}
			covered = append(covered, target)
			if stat, err := os.Stat(point); err == nil && !stat.IsDir() {
				p.Mounts = append(p.Mounts, engine.Mount{Source: os.DevNull, Target: target})
			} else {
				p.blanks = append(p.blanks, target)
			}
		}
	}
}
