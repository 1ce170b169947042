package workspace

import (
	"context"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// endLive records in the ledger what the container did, once. If that fails the run stays open, as after a crash.
func (w *Workspace) endLive(ctx context.Context) {
	if w.live.Swap(false) {
		_ = w.locked(ctx, func(s *store) error { return s.endRun(ctx, false) })
	}
}

// openRun returns the live run that the ledger does not have yet, or nil.
func (s *store) openRun(l *ledger) (*liveRun, error) {
	if l.Started == l.Run {
		return nil, nil
	}
	run, found, err := readGob[liveRun](s.path(runFile))
	if !found {
		return nil, err
	}
	return &run, nil
}

// endRun records the open live run in the ledger, if there is one. unsure says that its container ended at some unknown time.
func (s *store) endRun(ctx context.Context, unsure bool) error {
	l, err := s.readLedger()
	if err != nil {
		return err
	}
	run, err := s.openRun(l)
	if run == nil {
		return err
	}
	folder, err := nofollow.Open(l.Root)
	if err != nil {
		return err
	}
	defer folder.Close()
	start, err := s.openPack(run.Pack)
	if err != nil {
		return err
	}
	defer start.close()
	e := &endScanner{store: s, run: run, folder: folder, start: start, unsure: unsure}
	if err := e.compare(ctx); err != nil {
		return err
	}
	l.Run = l.Started
	if len(e.edits) == 0 {
		return s.writeLedger(l)
	}
	current := l.last()
	if current == nil || !current.Live {
		current = l.begin(action{Live: true})
	}
	current.When = time.Now()
	name := current.packName()
	if err := e.addTo(current); err != nil {
		return err
	}
	if len(current.Edits) > 0 {
		return s.writeLedger(l)
	}
	// This run has put back all that the earlier ones changed.
	l.Actions = l.Actions[:len(l.Actions)-1]
	if err := s.writeLedger(l); err != nil {
		return err
	}
	return s.remove(name)
}

// endScanner finds what has changed in the folder since a live run began.
type endScanner struct {
	*store
	run    *liveRun
	folder *nofollow.Dir
	// start is the run's pack, where the edits' Before lies.
	start  *pack
	unsure bool
	edits  []edit

	// unseen has the run's files that the scan has not met yet.
	unseen  map[string]*startFile
	skipped map[string]bool
	// read counts the bytes that were hashed, since a container chooses how many there are.
	read int64
}

func (e *endScanner) compare(ctx context.Context) error {
	e.unseen = make(map[string]*startFile, len(e.run.Files))
	for i, f := range e.run.Files {
		e.unseen[f.Path] = &e.run.Files[i]
	}
	e.skipped = make(map[string]bool, len(e.run.Skipped))
	for _, rel := range e.run.Skipped {
		e.skipped[rel] = true
	}
	top, err := e.folder.Scan(ctx, func(rel string) bool { return !e.skipped[rel] && entersGit(rel, false) })
	if err != nil {
		return err
	}
	outer := outerIgnore(e.run.Outer)
	if err := e.visit(ctx, top, endScope{before: outer, after: outer}); err != nil {
		return err
	}
	for i, f := range e.run.Files {
		if e.unseen[f.Path] == nil {
			continue
		}
		if err := e.note(f.Path, &e.run.Files[i], nil); err != nil {
			return err
		}
	}
	return nil
}

// endScope is what a folder hands down to its files. A new file is output if the rules at the start or at the end say so.
type endScope struct {
	rel           string
	before, after *gitignore.Rules
	ignored       bool
}

func (e *endScanner) visit(ctx context.Context, dir *nofollow.Node, at endScope) error {
	if dir.Kid(".gitignore") != nil && !at.ignored {
		at.after = at.after.Within(at.rel, readRules(e.folder, at.rel), ignoreLimit)
	}
	if rules := e.run.Rules[at.rel]; rules != "" {
		at.before = at.before.Within(at.rel, rules, ignoreLimit)
	}
	temp := e.tempName()
	for _, node := range dir.Kids {
		inner := at
		inner.rel = nofollow.Join(at.rel, node.Name)
		old, isDir := e.unseen[inner.rel], node.Mode.IsDir()
		if e.skipped[inner.rel] || node.Name == ".git" || node.Name == temp || node.IsSpecial() {
			continue
		}
		if old == nil || isDir {
			inner.ignored = at.ignored || at.before.Ignores(inner.rel, isDir) || at.after.Ignores(inner.rel, isDir)
		}
		err := ctx.Err()
		switch {
		case err != nil:
		case isDir:
			err = e.visit(ctx, node, inner)
		case old != nil:
			delete(e.unseen, inner.rel)
			if old.Stat != node.Stat || old.Young && old.At.Kept {
				err = e.note(inner.rel, old, node)
			}
		case !inner.ignored:
			err = e.note(inner.rel, nil, node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note adds an edit, unless the file's content is as it was. Either side may be nil.
func (e *endScanner) note(rel string, old *startFile, now *nofollow.Node) (err error) {
	change := edit{Path: rel, Unsure: e.unsure}
	isSHA256 := e.state.SHA256
	if old != nil {
		if change.Before, err = old.state(e.start, isSHA256); err != nil {
			return err
		}
		if old.ID != "" {
			isSHA256 = git.IsSHA256(old.ID)
		}
	}
	if now != nil {
		// A file that is too large or cannot be read gets no ID, and so never passes for the session's.
		change.After = fileState{Mode: git.Mode(now.Mode), Size: now.Size}
		if now.Size <= maxFile && e.read+now.Size <= maxTotal {
			e.read += now.Size
			if after, err := readFileState(e.folder, rel, isSHA256, nil); err == nil {
				change.After = after
			}
		}
	}
	if !change.Before.same(change.After) {
		e.edits = append(e.edits, change)
	}
	return nil
}

// state describes the file. Its content, if that was saved, lies in start.
func (f *startFile) state(start *pack, isSHA256 bool) (fileState, error) {
	file := fileState{Mode: git.Mode(f.Stat.Mode), Size: f.Stat.Size, ID: f.ID, At: f.At, Private: f.Stat.IsPrivate()}
	if !f.At.Kept {
		return file, nil
	}
	file.Size = f.At.Size
	return file, file.read(start.open(f.At), isSHA256, nil)
}

// addTo adds the edits to an action. One that goes on from the action's own version of a file extends that edit.
func (e *endScanner) addTo(current *action) error {
	content, err := e.openPack(current.packName())
	if err != nil {
		return err
	}
	defer content.close()
	latest := current.latest()
	for _, change := range e.edits {
		i, listed := latest[change.Path]
		if listed && !current.Edits[i].Unsure && current.Edits[i].After.same(change.Before) {
			current.Edits[i].After, current.Edits[i].Unsure = change.After, change.Unsure
			continue
		}
		if at := change.Before.At; at.Kept {
			if change.Before.At, _, err = content.addFrom(e.start.open(at), at.Size); err != nil {
				return err
			}
		}
		current.Edits = append(current.Edits, change)
	}
	current.Edits = slices.DeleteFunc(current.Edits, func(e edit) bool { return e.Before.same(e.After) })
	if content.end.Load() == 0 {
		return nil
	}
	return content.file.Sync()
}
