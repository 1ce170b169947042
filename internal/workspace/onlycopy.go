package workspace

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// OnlyCopy is what would be gone if a session were removed. What an apply saved is never part of it.
type OnlyCopy struct {
	// Changes says that there are pending or withheld changes to files.
	Changes bool
	// Commits says that one of its repositories has a branch, tag or stash that the user's have not.
	Commits bool
	// Stashed says that it holds a stash made in the user's own folder, which may be all that is left of their edits.
	Stashed bool
	// Edits are the user's uncommitted files that it changed in live mode, and that only TakeBack can bring back.
	Edits []string
	// Replaced are the folders with files that TakeBack replaced, and UsersReplaced those where some may be the user's.
	Replaced, UsersReplaced []string
}

// Any reports whether the session holds the only copy of anything. It is then removed only by force.
func (o OnlyCopy) Any() bool { return o.Changes || o.Commits || len(o.Replaced) > 0 || o.Users() }

// Users reports whether some of it may be the user's own work. The session then cannot be discarded.
func (o OnlyCopy) Users() bool { return o.Stashed || len(o.Edits)+len(o.UsersReplaced) > 0 }

// errUsersWork refuses to discard a session.
var errUsersWork = errors.New("the session may hold the only copy of your own edits")

// OnlyCopyIn returns Changes.Only for the session in dir. It leaves the field Changes false, since that takes a look at
// every file.
func OnlyCopyIn(ctx context.Context, dir string) (OnlyCopy, error) {
	st, err := readState(dir)
	if err != nil {
		return OnlyCopy{}, err
	}
	return (&store{dir: dir, state: st}).onlyCopy(ctx)
}

// onlyCopy finds all but the changes to files. Whatever cannot be shown to exist elsewhere counts.
func (s *store) onlyCopy(ctx context.Context) (OnlyCopy, error) {
	only := OnlyCopy{Commits: s.hasCommits(ctx)}
	for name := range s.state.Git {
		only.Commits = only.Commits || s.holdsObjects(ctx, name)
	}
	l, err := s.readLedger()
	only.Stashed = slices.ContainsFunc(s.liveStashes(ctx), func(id string) bool { return !slices.Contains(l.Stashes, id) })
	if err != nil || l.Root == "" {
		return only, errors.Join(err, ctx.Err())
	}
	saved, err := s.savedInLive(l)
	if err != nil {
		return only, err
	}
	files := s.foundNowhereElse(ctx, l, append(saved, s.stillReplaced(l)...))
	for _, f := range files {
		if f.Number == 0 { // It is from savedInLive.
			only.Edits = append(only.Edits, f.Path)
			continue
		}
		only.Replaced = append(only.Replaced, s.replacedFolder(f.Number))
		if f.Users {
			only.UsersReplaced = append(only.UsersReplaced, s.replacedFolder(f.Number))
		}
	}
	only.Edits = slices.Compact(slices.Sorted(slices.Values(only.Edits)))
	only.Replaced, only.UsersReplaced = slices.Compact(only.Replaced), slices.Compact(only.UsersReplaced)
	return only, ctx.Err()
}

// holdsObjects reports whether HEAD, a reference or a stash of a private git folder names an object that the user lacks.
func (s *store) holdsObjects(ctx context.Context, name string) bool {
	dir, known := s.gitFolder(name), s.state.Git[name]
	refs, err := git.ReadRefs(ctx, dir)
	if err != nil || refs.Sum() == known.Settled {
		return false // One that the session has wrecked holds nothing that could be read.
	}
	named := map[string]bool{refs.Head: true}
	for _, id := range slices.Concat(slices.Collect(maps.Values(refs.IDs)), refs.Stashes) {
		named[id] = true
	}
	delete(named, "")
	for _, id := range known.Known {
		delete(named, id)
	}
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(named)), func(id string) bool { return !git.MayHold(dir, id) })
	repos := s.state.Repos
	if len(repos) == 0 {
		repos = []string{s.state.Root} // Format version 1 has no list.
	}
	return len(s.inRepos(ctx, repos, ids)) < len(ids)
}

// savedInLive returns the user's files that were saved before a live run, and that a container has or may have changed.
// They have no Number.
func (s *store) savedInLive(l *ledger) (files []replacedFile, err error) {
	for _, a := range l.Actions {
		for _, e := range a.Edits {
			if a.Live && e.Before.At.Kept {
				files = append(files, replacedFile{Path: e.Path, State: e.Before})
			}
		}
	}
	run, err := s.openRun(l)
	if run == nil {
		return files, err
	}
	start, err := s.openPack(run.Pack)
	if err != nil {
		return nil, err
	}
	defer start.close()
	folder, err := nofollow.Open(l.Root)
	if err == nil {
		defer folder.Close()
	}
	own := l.ownVersions()
	for _, f := range run.Files {
		if !f.At.Kept || folder != nil && f.isUntouched(folder) {
			continue
		}
		before, err := f.state(start, s.state.SHA256)
		if err != nil {
			return nil, err
		}
		if !own[f.Path].same(before) {
			files = append(files, replacedFile{Path: f.Path, State: before})
		}
	}
	return files, nil
}

func (f *startFile) isUntouched(folder *nofollow.Dir) bool {
	st, err := folder.Lstat(f.Path)
	return err == nil && st == f.Stat && !f.Young
}

// ownVersions returns the files as the session's last live runs left them.
func (l *ledger) ownVersions() map[string]fileState {
	own := map[string]fileState{}
	if last := l.last(); last != nil && last.Live {
		for rel, i := range last.latest() {
			if !last.Edits[i].Unsure {
				own[rel] = last.Edits[i].After
			}
		}
	}
	return own
}

// stillReplaced returns the replaced files that the user has not removed from their folder.
func (s *store) stillReplaced(l *ledger) []replacedFile {
	own, err := nofollow.Open(s.dir)
	if err != nil {
		return l.Replaced
	}
	defer own.Close()
	return slices.DeleteFunc(slices.Clone(l.Replaced), func(f replacedFile) bool {
		rel, _ := relative(s.dir, path.Join(s.replacedFolder(f.Number), f.Path))
		_, err := own.Lstat(rel)
		return nofollow.IsMissing(err)
	})
}

// foundNowhereElse returns the files whose content is neither in the user's folder nor in their repositories.
func (s *store) foundNowhereElse(ctx context.Context, l *ledger, files []replacedFile) []replacedFile {
	files = slices.DeleteFunc(files, func(f replacedFile) bool { return f.State.Size == 0 })
	if len(files) == 0 {
		return nil
	}
	// A file that the session only moved is found under its new name.
	movedTo := map[string]string{}
	for _, a := range l.Actions {
		for _, e := range a.Edits {
			movedTo[e.After.ID] = e.Path
		}
	}
	if folder, err := nofollow.Open(l.Root); err == nil {
		defer folder.Close()
		files = slices.DeleteFunc(files, func(f replacedFile) bool {
			moved, found := movedTo[f.State.ID]
			return f.State.contentIsAt(folder, f.Path) || found && f.State.contentIsAt(folder, moved)
		})
	}
	var ids []string
	for _, f := range files {
		ids = append(ids, f.State.ID)
	}
	inGit := s.inRepos(ctx, l.Repos, ids)
	return slices.DeleteFunc(files, func(f replacedFile) bool { return inGit[f.State.ID] })
}

// discardSaved refuses if the session may hold work of the user's, and otherwise drops what only a container needs.
// The ledger stays, so that what the session did to the folder can still be taken back.
func (s *store) discardSaved(ctx context.Context) error {
	only, err := s.onlyCopy(ctx)
	if err != nil {
		return err
	}
	if only.Users() {
		return fault.New(fault.Failed, errUsersWork, "")
	}
	// The folder may be gone, and then there is nothing to take back.
	if err := s.endRun(ctx, true); err != nil && !nofollow.IsMissing(err) {
		return err
	}
	if err := s.remove(runFile, replacedDir); err != nil {
		return err
	}
	return s.removeRunPacks("")
}

// Holds reports, without a look at its files, whether a session's folder may hold the only copy of anything.
func Holds(ctx context.Context, dir string) bool {
	st, err := readState(dir)
	if err != nil {
		return true
	}
	s := &store{dir: dir, state: st}
	if s.hasCopy() {
		return true
	}
	only, err := s.onlyCopy(ctx)
	return err != nil || only.Any()
}
