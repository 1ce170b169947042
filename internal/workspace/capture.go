package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// maxTips bounds the branches that are bundled, and the known commits that are named to keep a bundle small.
const maxTips = 500

// olderStash and a number stand for stash@{N}, which is no reference.
const olderStash = git.StashRef + "-"

// newTips returns the session's references that name a commit which the user does not have, and the folder's sum.
func (s *store) newTips(ctx context.Context) (tips map[string]string, sum string) {
	known, ok := s.state.Git[s.state.Borrowed]
	if !ok {
		return nil, ""
	}
	refs, err := git.ReadRefs(ctx, s.gitFolder(s.state.Borrowed))
	if err != nil {
		// The session wrecked its git folder, and the bundle is all that is left.
		return nil, known.Captured
	}
	tips = refs.Tips()
	// In live mode a stash may be all that is left of the user's own edits.
	if id := refs.IDs[git.StashRef]; id != "" {
		tips[git.StashRef] = id
	}
	for i, id := range refs.Stashes {
		tips[olderStash+strconv.Itoa(i+1)] = id
	}
	isKnown := make(map[string]bool, len(known.Known))
	for _, id := range known.Known {
		isKnown[id] = true
	}
	maps.DeleteFunc(tips, func(_, id string) bool { return isKnown[id] })
	return tips, refs.Sum()
}

// hasCommits reports whether the session has commits that have not come back.
func (s *store) hasCommits(ctx context.Context) bool {
	tips, sum := s.newTips(ctx)
	known := s.state.Git[s.state.Borrowed]
	return len(tips) > 0 && (sum != known.Captured || known.Bundled)
}

// liveStashes returns the entries of every git folder's stash that were made in the user's own folder, and have not come back.
func (s *store) liveStashes(ctx context.Context) (ids []string) {
	for name, known := range s.state.Git {
		refs, _ := git.ReadRefs(ctx, s.gitFolder(name)) // One that is wrecked has none.
		for _, id := range append(refs.Stashes, refs.IDs[git.StashRef]) {
			madeLive := !s.state.Copy || slices.Contains(s.state.LiveStashes, id)
			if id != "" && madeLive && !slices.Contains(known.Known, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// bundleSpan returns the arguments that choose a bundle's commits. An older entry of the stash goes by its id, which
// gets no line in the bundle's header; since git refuses a bundle with none, the latest entry then goes too.
func (s *store) bundleSpan(ctx context.Context, tips map[string]string) (span []string) {
	known := s.state.Git[s.state.Borrowed]
	latest := "" // The stash's latest entry, if it goes only for that reason.
	for _, ref := range slices.Sorted(maps.Keys(tips))[:min(len(tips), maxTips)] {
		if !strings.HasPrefix(ref, olderStash) {
			span = append(span, ref)
			continue
		}
		span = append(span, tips[ref])
		if latest == "" && tips[git.StashRef] == "" {
			refs, _ := git.ReadRefs(ctx, s.gitFolder(s.state.Borrowed)) // newTips has just read them
			latest = refs.IDs[git.StashRef]
			span = append(span, git.StashRef)
		}
	}
	for _, id := range append(slices.Clone(known.Known[:min(len(known.Known), maxTips)]), known.Head) {
		if id != "" && id != latest {
			span = append(span, "^"+id)
		}
	}
	return span
}

// Capture has the container bundle the session's new commits. It runs nothing if there are none. It is called after
// every step, so it must not scan a tree. On a remote engine it therefore sees only the commits that have been mirrored.
func (w *Workspace) Capture(ctx context.Context, run wire.Runner) error {
	s, err := w.lockState(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	name := s.state.Borrowed
	known := s.state.Git[name]
	tips, sum := s.newTips(ctx)
	at := slices.IndexFunc(w.plan.mounts, func(m engine.Mount) bool { return m.Source == s.gitFolder(name) })
	if len(tips) == 0 || sum == known.Captured || at < 0 {
		return nil
	}
	// The user may have deleted and collected a commit that the session knows of.
	argv := []string{"git", "--git-dir=" + w.plan.mounts[at].Target, "bundle", "create", "-", "--ignore-missing"}
	argv = append(argv, s.bundleSpan(ctx, tips)...)
	err = hostfs.ReplaceLocked(s.path(bundleFile), func(file *os.File) (err error) {
		known.Bundled, err = runBundle(ctx, run, argv, file)
		return err
	})
	if err != nil {
		return err
	}
	known.Captured = sum
	s.state.Git[name] = known
	return s.writeState()
}

// runBundle runs a `git bundle` in the container, writes its output to file, and reports whether it had any commits.
func runBundle(ctx context.Context, run wire.Runner, argv []string, file io.Writer) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stderr := bounded.Head{Limit: 1 << 10}
	stdout := &failFast{w: &bounded.Writer{W: file, Limit: maxTotal}, cancel: cancel}
	status, err := run.Exec(ctx, wire.Command{
		Argv: argv, Env: []string{"LC_ALL=C"}, Stdout: stdout, Stderr: &stderr,
	})
	if err = errors.Join(stdout.err, err); err != nil {
		return false, fmt.Errorf("bundle them: %w", err)
	}
	// Going back to an older commit makes a new tip with nothing to bundle.
	if status != 0 && !strings.Contains(stderr.String(), "empty bundle") {
		return false, fmt.Errorf("git bundle ended with status %d: %s", status, strings.TrimSpace(stderr.String()))
	}
	return status == 0, nil
}

// failFast ends the command whose output cannot be kept.
type failFast struct {
	w      io.Writer
	cancel func()
	err    error
}

func (f *failFast) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		f.err = err
		f.cancel()
	}
	return n, err
}
