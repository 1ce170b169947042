// Package workspace decides what a container sees of the user's folder, and brings its changes back. It runs on the
// host and distrusts both the folder and whatever a container wrote. It knows a secret by its file's name, and does not
// judge whether a change is good; it only makes sure that nothing is applied but what was shown.
//
// The words that it uses:
//
//	copy      the private copy of the user's folder, on which a container works in review mode
//	baseline  the user's folder as the session was given it; a diff is the copy against the baseline
//	stamp     a file's mode, size, times and inode, which show without reading it that it has not changed
//	pack      one file that holds the content of many
//	folded    a path in the one spelling that pattern.Fold gives it
//	mask      an empty file or folder that is mounted over a hidden one
//	pin       a folder that is mounted on itself, so that a container cannot rename it
//	place     an ignored path, such as node_modules, of which the container has its own
//	twin      a remote container's duplicate of the copy
//
// A session's folder holds:
//
//	state      the policy in force and the facts about git
//	baseline   every path as the session was given it, with stamps that tell what has changed since
//	content    the bytes of the baseline's files, so that a diff needs neither the container nor the user's folder
//	intent     the steps by which the user's edits are entering the copy; with staging/, what they move
//	copy/      the private copy of review; the container writes it
//	git/       the private git folders; the container writes them
//	native/    the folders that a container has in place of the user's, such as node_modules in live mode
//	objects/   for a remote engine, the git objects that references reach
//	level      says that a remote container's twin lacks nothing of the copy
//	bundle     the session's commits
//	shown      what `sandbox diff` last printed
//	undo       the changes as they were before each prompt
//	ledger     what the session did to the user's folder; saved-N has the files that it replaced there
//	live       the folder as the last live container found it; live-N has the files that git could not give back
//	replaced/  the files that `sandbox undo` has replaced
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/profiles"
)

// Config says which folder a session works on, and how.
type Config struct {
	// Root is the user's folder: absolute, with symlinks resolved.
	Root string
	// Dir is the session's folder for this package alone. It need not exist yet.
	Dir    string
	Policy profiles.Workspace
	Extra  []profiles.Mount
	Dirs   dirs.Dirs
	// AllowBroad lets a mount hold the home folder or our own files, which are then hidden.
	AllowBroad bool
	// Trusted lets the repository's alternates be mounted.
	Trusted bool
	// Places are ignored paths of which the container is to have its own: see [Workspace.Places].
	Places []string
	// Uninstalled leaves the user's installed dependencies out of a new private copy.
	Uninstalled bool
	// Mirrored says that the engine is remote, so that the container gets twins of its mounts.
	Mirrored bool
	// Foreign says that the host's binaries do not run in a container.
	Foreign bool
	// Owner, if set, is the user to whom root gives a new private copy.
	Owner *nofollow.Owner
	// DotEnv, if set, is a file that a private copy shows in place of the hidden .env.
	DotEnv string
}

// Check makes the refusals that need no look into the workspace. It changes nothing.
func Check(cfg Config) error {
	if err := cfg.request().Check(); err != nil {
		return err
	}
	return cfg.checkMirrored()
}

func (cfg Config) request() mounts.Request {
	return mounts.Request{Root: cfg.Root, Extra: cfg.Extra, Dirs: cfg.Dirs, AllowBroad: cfg.AllowBroad}
}

// Workspace is one session's view of a folder. Its methods may be called from many goroutines and processes.
type Workspace struct {
	dir string
	// cfg and plan are empty after Load.
	cfg   Config
	plan  plan
	claim *claim
	// live says that a live run has begun which is not in the ledger yet.
	live atomic.Bool
	// both is the last Flow.Both, which the user has been told of. The session's lock guards it.
	both []string
	// refresh brings a twin's changes back.
	refresh atomic.Pointer[func(context.Context)]
}

// Open readies the workspace for a container: a new one, or one that continues with the user's edits flowing in.
// No container of the session may be running. Call Started once the engine has started the container or failed to,
// and Finish or Close when it has ended.
func Open(ctx context.Context, cfg Config) (*Workspace, error) {
	if err := Check(cfg); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return nil, err
	}
	if cfg.AllowBroad {
		if err := cfg.makeOwnDirs(); err != nil {
			return nil, err
		}
	}
	cfg.Foreign = cfg.Foreign || runtime.GOOS != "linux"
	w := &Workspace{dir: cfg.Dir, cfg: cfg}
	s, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	o := &opening{Config: cfg, store: s}
	if err := o.open(ctx); err != nil {
		return nil, fmt.Errorf("prepare the workspace: %w", err)
	}
	if w.claim, err = o.plan.publishClaim(ctx, cfg); err != nil {
		return nil, errors.Join(err, s.endRun(context.WithoutCancel(ctx), false))
	}
	if o.synced != nil {
		s.compact(ctx, o.synced)
	}
	w.live.Store(cfg.Policy.Mode == profiles.Live)
	w.plan, w.both = o.plan, o.flow.Both
	if warning := o.flow.Warning(); warning != "" {
		w.plan.warn("%s", warning)
	}
	return w, nil
}

// Load returns the workspace that a session keeps in dir. It has no mounts.
func Load(dir string) (*Workspace, error) {
	_, err := readState(dir)
	return &Workspace{dir: dir}, err
}

// Mounts returns the workspace, its masks and pins, the git folders and the user's own mounts.
func (w *Workspace) Mounts() []engine.Mount { return slices.Clone(w.plan.mounts) }

// Env returns the variables that git needs in the container.
func (w *Workspace) Env() []string { return w.plan.env }

// Hidden returns the hidden paths, relative to the workspace.
func (w *Workspace) Hidden() []string { return w.plan.hidden }

// Warnings returns a line for each thing that is not as the policy says.
func (w *Workspace) Warnings() []string { return w.plan.warnings }

// Writable returns the host's folders that the container can write.
func (w *Workspace) Writable() []string { return w.plan.writable() }

// Probe returns a path that exists in the container only if the workspace is really mounted, or "".
func (w *Workspace) Probe() string { return w.plan.probe }

// Started tells other sessions that the engine is done with resolving this one's mounts.
func (w *Workspace) Started() { w.claim.started() }

// Close tells other sessions that the container is gone. It can be called twice.
func (w *Workspace) Close() {
	w.endLive(context.Background())
	w.claim.release()
}

// Finish returns the changes once the container's processes have ended, and drops a copy that holds none.
func (w *Workspace) Finish(ctx context.Context) (*Changes, error) {
	defer w.Close()
	w.endLive(ctx)
	s, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	changes, err := s.changes(ctx)
	if err != nil {
		return changes, err
	}
	if changes.Pending && !changes.untouched() {
		return changes, nil
	}
	return changes, errors.Join(s.dropCopy(), s.dropFreshGit(ctx))
}

// Discard throws away the session's pending changes and commits. It refuses if that could lose work of the user's.
func (w *Workspace) Discard() error {
	s, err := w.lock(context.Background())
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.discardSaved(context.Background()); err != nil {
		return err
	}
	return errors.Join(s.dropCopy(), s.remove(stateFile, bundleFile, gitDir, objectsDir, nativeDir))
}
