package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/hostfs/program"
)

// The engine resolves a mount's source after we have checked it. A running container that can write above a source
// could swap it for a symlink in between, and so have any folder of the host mounted. Sessions therefore publish
// what their containers can write, each in a file that it keeps locked.
const (
	claimsDir = "claims"
	// startTimeout bounds the wait for another session's container to start.
	startTimeout    = time.Minute
	claimRetryPause = 10 * time.Millisecond
	// A claim's mode says whether the engine may still be resolving its sources.
	modeStarting, modeStarted = 0o600, 0o400
)

// hostMounts is what a claim's file holds: which of the host's paths a container has, and which it can write.
type hostMounts struct {
	// Sources are the host's paths that are mounted, outside the session's own folder.
	Sources []string
	Areas   []area
}

// area is a folder of the host that a container can write.
type area struct {
	Source string
	// Fixed has the mount points beneath it, which cannot be renamed or removed; true if nothing of the host can be
	// written beneath one either.
	Fixed map[string]bool
}

// hostMounts leaves out the mounts of the session's own folder, own.
func (p *plan) hostMounts(own string) (r hostMounts) {
	for _, m := range p.mounts {
		if dirs.Within(own, m.Source) {
			continue
		}
		r.Sources = append(r.Sources, m.Source)
		if !m.Writable || p.guards[m.Target] {
			continue
		}
		a := area{m.Source, map[string]bool{}}
		for _, inner := range p.mounts {
			if rel, inside := relative(m.Target, inner.Target); inside && rel != "" {
				a.Fixed[rel] = !inner.Writable || !p.guards[inner.Target]
			}
		}
		r.Areas = append(r.Areas, a)
	}
	return r
}

// swappableThrough returns the writable folder through which the container could swap source, or "".
func (r hostMounts) swappableThrough(source string) string {
	for _, a := range r.Areas {
		if a.canSwap(source) {
			return a.Source
		}
	}
	return ""
}

// canSwap reports whether the container could replace source, or a folder on the way down to it.
func (a area) canSwap(source string) bool {
	rel, inside := relative(a.Source, source)
	if !inside || rel == "" {
		return false
	}
	at := ""
	for name := range strings.SplitSeq(rel, "/") {
		at = nofollow.Join(at, name)
		sealed, isMountPoint := a.Fixed[at]
		if !isMountPoint {
			return true
		}
		if sealed {
			return false
		}
	}
	return false
}

// claim is the locked file in which this session has published its mounts.
type claim struct {
	mu   sync.Mutex
	file *os.File
}

// publishClaim fits the plan to the other running sessions, and publishes it.
func (p *plan) publishClaim(ctx context.Context, cfg Config) (*claim, error) {
	dir := path.Join(cfg.Dirs.State, claimsDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := path.Join(dir, nameFor(cfg.Dir))
	deadline := time.Now().Add(startTimeout)
	for {
		c, err := p.tryPublishClaim(ctx, cfg, name)
		if errors.Is(err, errStarting) && time.Now().Before(deadline) && ctx.Err() == nil {
			time.Sleep(claimRetryPause)
			continue
		}
		if err := errors.Join(ctx.Err(), err); err != nil {
			c.release()
			return nil, err
		}
		return c, nil
	}
}

var errStarting = errors.New("another session is still mounting paths that this one could write")

// tryPublishClaim is one attempt at publishClaim, made under the lock on all claims.
func (p *plan) tryPublishClaim(ctx context.Context, cfg Config, name string) (*claim, error) {
	all, err := os.Open(path.Dir(name))
	if err != nil {
		return nil, err
	}
	defer hostfs.Release(all)
	if err := hostfs.Lock(ctx, all); err != nil {
		return nil, err
	}
	_ = os.Remove(name) // The session's own last container has ended.
	names, err := all.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	var starting []string
	for _, other := range names {
		theirs, mode, err := readClaim(path.Join(all.Name(), other))
		if err != nil {
			return nil, err
		}
		if err := p.dropSwappable(theirs); err != nil {
			return nil, err
		}
		if mode == modeStarting {
			starting = append(starting, theirs.Sources...)
		}
	}
	ours := p.hostMounts(cfg.Dir)
	if slices.ContainsFunc(starting, func(source string) bool { return ours.swappableThrough(source) != "" }) {
		return nil, errStarting
	}
	for _, source := range ours.Sources {
		if dirs.Resolve(source) != source {
			return nil, fmt.Errorf("%s became a symlink while the session was starting", source)
		}
	}
	for _, a := range ours.Areas {
		if err := program.DistrustForGood(cfg.Dirs, a.Source); err != nil {
			return nil, err
		}
	}
	data, err := encodeGob(ours)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeStarting)
	if err != nil {
		return nil, err
	}
	c := &claim{file: file}
	if _, err := file.Write(data); err != nil {
		c.release()
		return nil, err
	}
	return c, hostfs.Lock(ctx, file)
}

// readClaim returns nothing for a session that has ended, and removes what it left.
func readClaim(name string) (hostMounts, os.FileMode, error) {
	file, err := os.Open(name)
	if err != nil {
		return hostMounts{}, 0, nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return hostMounts{}, 0, err
	}
	if hostfs.TryLockShared(file) == nil {
		_ = os.Remove(name)
		return hostMounts{}, 0, nil
	}
	r, _, err := readGob[hostMounts](name)
	return r, info.Mode().Perm(), err
}

// dropSwappable gives up the guards whose source another container could swap: it can change those paths in any case.
// Any other mount that it could swap is an error.
func (p *plan) dropSwappable(theirs hostMounts) (err error) {
	p.mounts = slices.DeleteFunc(p.mounts, func(m engine.Mount) bool {
		through := theirs.swappableThrough(m.Source)
		switch {
		case through == "":
			return false
		case p.guards[m.Target]:
			p.warn("%s is not guarded in this session, because another running session can replace it", m.Source)
			return true
		}
		err = fault.New(fault.Startup, fmt.Errorf("%s cannot be mounted safely while another session can write %s", m.Source, through),
			"End that session first; `sandbox ls --all` shows it.")
		return false
	})
	return err
}

// ifHeld calls f unless the claim is nil or has been released.
func (c *claim) ifHeld(f func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		f()
	}
}

func (c *claim) started() { c.ifHeld(func() { _ = c.file.Chmod(modeStarted) }) }

// release leaves the file for the next session to remove, since its name may be a newer claim's by now.
func (c *claim) release() {
	c.ifHeld(func() {
		hostfs.Release(c.file)
		c.file = nil
	})
}
