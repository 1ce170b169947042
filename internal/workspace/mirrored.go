package workspace

// A remote engine cannot mount the private copy. Its container works on a twin, and the copy stays here as the mirror
// of that twin, so that all which reads or writes a copy is the same on every engine.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/profiles"
)

// levelFile exists while nobody but the mirror has used the copy, so that the twin lacks nothing of the copy.
const levelFile = "level"

// checkMirrored refuses what needs a container to write this machine's own files.
func (cfg Config) checkMirrored() error {
	if !cfg.Mirrored {
		return nil
	}
	if cfg.Policy.Mode == profiles.Live {
		return fault.New(fault.Usage, errors.New("a live workspace cannot work on a remote engine, whose containers cannot reach this machine's folders"),
			"Use a profile in review mode, such as --profile untrusted, and `sandbox apply`. Or use an engine on this machine.")
	}
	for _, m := range cfg.Extra {
		if m.Writable {
			return fault.New(fault.Usage, fmt.Errorf("the writable mount %s cannot work on a remote engine, whose containers cannot reach this machine's folders", m.Source),
				"Mount it read-only, and the container gets a copy. Or use an engine on this machine.")
		}
		if cfg.Policy.Mode != profiles.Review {
			continue
		}
		// In a twin a folder is writable only if the one around it is.
		if rel, holds := relative(path.Clean(m.Target), cfg.Root); holds && rel != "" {
			return fault.New(fault.Usage, fmt.Errorf("the mount at %s is around the workspace, which on a remote engine would make that read-only too", m.Target),
				"Mount the folders beside the workspace one by one. Or use an engine on this machine.")
		}
		// Nor can it be read-only inside a writable one.
		if rel, inside := relative(cfg.Root, path.Clean(m.Target)); inside && rel != "" {
			return fault.New(fault.Usage, fmt.Errorf("the mount at %s is inside the workspace, where a remote engine cannot keep it read-only", m.Target),
				"Mount it outside the workspace, as in --mount SRC:/data. Or use an engine on this machine.")
		}
	}
	return nil
}

// RefreshWith has refresh called before each later use of the copy, to bring the twin's changes back.
func (w *Workspace) RefreshWith(refresh func(context.Context)) { w.refresh.Store(&refresh) }

// Refresh brings the twin's changes back, if there is a twin.
func (w *Workspace) Refresh(ctx context.Context) {
	if refresh := w.refresh.Load(); refresh != nil {
		(*refresh)(ctx)
	}
}

// IsLevel reports whether the copy is known not to have changed since Level last succeeded.
func (w *Workspace) IsLevel() bool {
	_, err := os.Lstat(filepath.Join(w.dir, levelFile))
	return err == nil
}

// Level runs sync, which makes the copy and its twin equal, while no process can use the copy. touched says that one may
// have changed the copy since the last time.
func (w *Workspace) Level(ctx context.Context, sync func(touched bool) error) error {
	s, err := w.lockState(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	touched := !w.IsLevel()
	if err := sync(touched); err != nil || !touched {
		return err
	}
	return os.WriteFile(s.path(levelFile), nil, 0o600)
}

// packObjects returns what stands in for a repository's folders of objects, of which there are count. The first has
// all that the private git folder of this name reaches, and the others are empty.
func (o *opening) packObjects(ctx context.Context, repo *git.Repo, refs git.Refs, name string, count int, hidden []string) ([]string, error) {
	known := o.state.Git[name]
	packed, err := repo.PackReachable(ctx, filepath.Join(o.path(objectsDir), name), refs, append(slices.Clone(known.Known), known.Head), hidden)
	if err != nil {
		return nil, err
	}
	folders := append([]string{packed}, slices.Repeat([]string{o.path(emptyFolder)}, count-1)...)
	return folders, os.MkdirAll(o.path(emptyFolder), 0o755)
}
