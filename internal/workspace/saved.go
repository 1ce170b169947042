package workspace

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// What a session did to the user's folder is kept apart from its pending changes, and outlasts them.
const (
	ledgerFile = "ledger"
	// actionPrefix and an action's number name the pack with the files that the action replaced.
	actionPrefix = "saved-"
	// replacedDir has a numbered folder of plain files for each undo.
	replacedDir = "replaced"
)

// ledger lists what a session did to the user's folder, so that TakeBack can reverse it.
type ledger struct {
	Root string
	// Repos are the working trees whose repositories can give back a file that was not saved.
	Repos []string
	// Actions has the oldest first.
	Actions []action
	// Replaced are the files that undoing has overwritten.
	Replaced []replacedFile
	// Stashes are the live stashes whose files undoing has put back in the folder.
	Stashes []string
	// SavedEveryStash says that no live stash is older than the ledger, as one of format version 1 can be.
	SavedEveryStash bool
	// Numbered is the last number that was given to an action or a folder of replaced files.
	Numbered int
	// Started is the number of the last live run that began, at StartedAt. Run is that of the last one whose edits are in
	// Actions. They differ while a container runs, and after a crash.
	Started, Run int
	StartedAt    time.Time
}

// action is one apply, or all that live containers did with no apply in between.
type action struct {
	Number int
	When   time.Time
	Live   bool
	// Branch says that the files followed a fast-forward, which undoing them does not take back.
	Branch bool
	// Edits has the oldest first. A path has several if the user changed it between two live runs.
	Edits []edit
}

// edit is a path of the user's folder before and after a session changed it.
type edit struct {
	Path          string
	Before, After fileState
	// Unsure says that nobody saw the container end, so After may be a later edit of the user's.
	Unsure bool
	// Unmerged is the session's own change, if After joins it with the user's. Its Before is saved.
	Unmerged *edit
}

func (s *store) readLedger() (*ledger, error) {
	l, _, err := readGob[ledger](s.path(ledgerFile))
	return &l, err
}

func (s *store) writeLedger(l *ledger) error { return writeGob(s.path(ledgerFile), l) }

// last returns the latest action, or nil.
func (l *ledger) last() *action {
	if len(l.Actions) == 0 {
		return nil
	}
	return &l.Actions[len(l.Actions)-1]
}

// begin adds an action and returns it.
func (l *ledger) begin(next action) *action {
	l.Numbered++
	next.Number = l.Numbered
	l.Actions = append(l.Actions, next)
	return l.last()
}

func (a *action) packName() string { return actionPrefix + strconv.Itoa(a.Number) }

// latest returns the index in Edits of each path's latest edit.
func (a *action) latest() map[string]int {
	latest := make(map[string]int, len(a.Edits))
	for i, e := range a.Edits {
		latest[e.Path] = i
	}
	return latest
}

// saveBeforeApply keeps the user's versions of files that are about to be written. Nothing may be written if it fails.
func (s *store) saveBeforeApply(ctx context.Context, folder *nofollow.Dir, files []Change, branch bool) error {
	if err := s.saveApply(ctx, folder, files, branch); err != nil {
		return fmt.Errorf("save your versions of the files, so nothing was applied: %w", err)
	}
	return nil
}

func (s *store) saveApply(ctx context.Context, folder *nofollow.Dir, files []Change, branch bool) error {
	var edits []edit
	unmerged := map[string]*Change{}
	for _, f := range files {
		unmerged[f.Path] = f.unmerged
		after, err := stateOf(f.new, s.state.SHA256)
		if err != nil {
			return err
		}
		if !after.isAt(folder, f.Path) {
			edits = append(edits, edit{Path: f.Path, After: after})
		}
	}
	if len(edits) == 0 {
		return nil
	}
	l, err := s.readLedger()
	if err != nil {
		return err
	}
	l.Root, l.Repos = s.state.Root, s.state.Repos
	current := l.last()
	if !current.isFinishedBy(edits, folder) {
		current = l.begin(action{Branch: branch})
	}
	content, err := s.openPack(current.packName())
	if err != nil {
		return err
	}
	defer content.close()
	current.When = time.Now()
	latest := current.latest()
	for _, e := range edits {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Unmerged, err = s.saveUnmerged(unmerged[e.Path], content); err != nil {
			return err
		}
		if i, listed := latest[e.Path]; listed {
			current.Edits[i].After, current.Edits[i].Unmerged = e.After, e.Unmerged
			continue
		}
		if e.Before, err = readFileState(folder, e.Path, s.state.SHA256, content); err != nil {
			return fmt.Errorf("%s: %w", git.Quote(e.Path), err)
		}
		current.Edits = append(current.Edits, e)
	}
	if err := content.file.Sync(); err != nil {
		return err
	}
	return s.writeLedger(l)
}

// saveUnmerged keeps what makes the session's part of a merge a pending change again. Without a merge, f is nil.
func (s *store) saveUnmerged(f *Change, into *pack) (*edit, error) {
	if f == nil {
		return nil, nil
	}
	before := fileState{Mode: f.old.mode, Size: f.old.at.Size}
	if err := before.read(f.old.open(), s.state.SHA256, into); err != nil {
		return nil, err
	}
	after, err := stateOf(f.new, s.state.SHA256)
	return &edit{Path: f.Path, Before: before, After: after}, err
}

// isFinishedBy reports whether the action is an apply that was cut short, and edits are the second try. One undo then
// takes back both.
func (a *action) isFinishedBy(edits []edit, folder *nofollow.Dir) bool {
	if a == nil || a.Live {
		return false
	}
	latest := a.latest()
	retried := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
		_, listed := latest[e.Path]
		return !listed
	})
	for _, e := range retried {
		if !a.Edits[latest[e.Path]].Before.isAt(folder, e.Path) {
			return false
		}
	}
	return len(retried) > 0
}

// inRepos returns those of ids that one of the user's repositories has. One that cannot be asked has none.
func (s *store) inRepos(ctx context.Context, works, ids []string) map[string]bool {
	found := map[string]bool{}
	for _, work := range works {
		missing := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || found[id] || !git.MayHave(work, id) })
		if len(missing) == 0 {
			continue
		}
		repo, err := s.gitHost().Find(ctx, work)
		if err != nil {
			continue
		}
		has, _ := repo.Has(ctx, missing)
		for _, id := range has {
			found[id] = true
		}
	}
	return found
}
