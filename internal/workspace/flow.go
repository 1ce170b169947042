package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// Flow is what came of bringing the user's edits into the private copy.
type Flow struct {
	// Updated are the files that were written or removed in the copy, but for ignored ones.
	Updated []string
	// Both are the files that the user and the session have both changed. The copy keeps the session's version.
	Both []string
}

// Warning names the files that both sides have changed, or is empty.
func (f Flow) Warning() string {
	if len(f.Both) == 0 {
		return ""
	}
	return fmt.Sprintf("you and the session have both changed %s; the sandbox keeps its own version, and `sandbox apply --merge` joins the two",
		someOf(f.Both))
}

// Note tells a model which files are no longer as it read them, or is empty.
func (f Flow) Note() string {
	if len(f.Updated) == 0 {
		return ""
	}
	return fmt.Sprintf("The user's own edits have come into the workspace: %s. Read these files again before you edit them.", someOf(f.Updated))
}

// someOf names the first few paths.
func someOf(paths []string) string {
	const most = 10
	var names []string
	for _, rel := range paths[:min(len(paths), most)] {
		names = append(names, git.Quote(rel))
	}
	text := strings.Join(names, ", ")
	if len(paths) > most {
		text += " and " + termtext.Count(len(paths)-most, "more file")
	}
	return text
}

// FlowIn brings the user's latest edits into the private copy of a workspace that is open. The container may be
// running. A file that both sides have changed is reported once. Without a copy it does nothing.
func (w *Workspace) FlowIn(ctx context.Context) (flow Flow, err error) {
	err = w.locked(ctx, func(s *store) error {
		o := &opening{Config: w.cfg, store: s, running: true}
		if err := o.flowIn(ctx); err != nil {
			return err
		}
		flow.Updated = o.flow.Updated
		for _, rel := range o.flow.Both {
			if _, told := slices.BinarySearch(w.both, rel); !told {
				flow.Both = append(flow.Both, rel)
			}
		}
		w.both = o.flow.Both
		return nil
	})
	return flow, err
}

// flowIn is the part of open that needs no new mount.
func (o *opening) flowIn(ctx context.Context) error {
	if !o.state.Copy {
		return nil
	}
	old, err := o.readBaseline()
	if old == nil {
		return err
	}
	folder, err := nofollow.Open(o.Root)
	if err != nil {
		return err
	}
	defer folder.Close()
	o.preparePrivate(folder)
	sv, err := o.survey(ctx, folder, true)
	if err != nil {
		return err
	}
	o.leaveOutPlaces(sv, true, false)
	// What was risky when the container started stays so.
	maps.Copy(sv.runs, o.state.Runs)
	o.state.Runs = sv.runs
	o.state.Outer = sv.outer
	o.state.Hidden = sv.hidden
	if err := o.sync(ctx, folder, sv, old); err != nil {
		return err
	}
	if err := o.writeState(); err != nil {
		return err
	}
	if err := o.writeBaseline(sv.root); err != nil {
		return err
	}
	o.compact(ctx, sv.root)
	return nil
}

// noteUpdated records that e's file was written or removed in the copy.
func (s *syncer) noteUpdated(at folders, e *entry) {
	if s.transaction == nil || e.role != ordinary {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flow.Updated = append(s.flow.Updated, nofollow.Join(at.rel, e.name))
}

// noteBoth records that both sides have changed the file at rel.
func (s *syncer) noteBoth(rel string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flow.Both = append(s.flow.Both, rel)
}

// noteBothBeneath records the files that the user has edited in a folder which the session removed.
func (s *syncer) noteBothBeneath(at folders, want, old *entry) {
	want.walk("", func(inner string, e *entry) {
		if e.role != ordinary || !e.isFile() {
			return
		}
		was := old.find(inner)
		if was.isFile() && was.user.vouches(e.user.Stat) {
			return
		}
		rel := nofollow.Join(want.name, inner)
		if !was.version(s.content).isAt(at.user, rel) {
			s.noteBoth(nofollow.Join(at.rel, rel))
		}
	})
}
