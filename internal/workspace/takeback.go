package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// Why TakeBack wrote nothing.
var (
	ErrNothingToUndo = errors.New("there is nothing to undo: no apply or live session has changed the folder")
	ErrLaterEdit     = errors.New("these files have changed since, so nothing was undone")
)

// TakeBackOptions says what may be taken back.
type TakeBackOptions struct {
	// Paths are files or folders, relative to the workspace. None means all.
	Paths []string
	// Force overwrites later edits, which are kept like all that is replaced.
	Force bool
	// Running, if set, reports whether a process has the session open.
	Running func() bool
}

// TakenBack is what came of TakeBack.
type TakenBack struct {
	// Files says what was done to each file of the user's folder.
	Files []Change
	// Live says that a live session had changed them, and Branch that a fast-forward had.
	Live, Branch bool
	// Pending counts the replaced versions that are pending changes again. The others are in the folder Kept.
	Pending int
	Kept    string
	// Left are the files whose earlier version was not saved.
	Left []Withheld
	// More says that the session has earlier changes to take back.
	More bool
}

// LastWrite returns when the session in dir last changed the user's folder, or the zero time if there is nothing to take back.
func LastWrite(dir string) time.Time {
	l, err := (&store{dir: dir}).readLedger()
	switch {
	case err != nil:
		return time.Time{}
	case l.Started > l.Run:
		return l.StartedAt
	case l.last() != nil:
		return l.last().When
	}
	return time.Time{}
}

// TakeBack reverses the session's last apply, or what it did to the folder in live mode: all of the chosen files, or
// none if one has changed since. It keeps what it replaces. If it is cut short, it can be called again.
func (w *Workspace) TakeBack(ctx context.Context, opts TakeBackOptions) (TakenBack, error) {
	t := &takingBack{opts: opts}
	err := w.locked(ctx, func(s *store) error {
		t.store = s
		return t.run(ctx)
	})
	return t.out, err
}

// takingBack is one call of TakeBack.
type takingBack struct {
	*store
	opts TakeBackOptions
	out  TakenBack

	ledger *ledger
	action *action
	folder *nofollow.Dir
	// saved is the action's pack. temp has the folder's present files, and what git gave back.
	saved, temp *pack
}

// reversal is the change that takes an edit back.
type reversal struct {
	Change
	// now is the file in the folder. later says why it may not be the one that the session left, or is empty.
	now   fileState
	later string
	// merged is the edit's Unmerged.
	merged *edit
}

func (t *takingBack) run(ctx context.Context) (err error) {
	if err := t.findAction(ctx); err != nil {
		return err
	}
	if err := t.lockUserFolder(ctx, t.ledger.Root); err != nil {
		return err
	}
	if t.folder, err = nofollow.Open(t.ledger.Root); err != nil {
		return err
	}
	defer t.folder.Close()
	if t.saved, err = t.openPack(t.action.packName()); err != nil {
		return err
	}
	defer t.saved.close()
	if t.temp, err = t.tempPack(); err != nil {
		return err
	}
	defer t.temp.close()
	chosen, err := t.choose()
	if err != nil {
		return err
	}
	reversals, err := t.plan(ctx, chosen)
	if err != nil {
		return err
	}
	w := writer{top: t.folder, temp: t.tempName()}
	for _, r := range reversals {
		w.files = append(w.files, r.Change)
	}
	if err := t.refuse(reversals, w.conflicts(ctx)); err != nil {
		return err
	}
	if err := t.keepReplaced(ctx, reversals); err != nil {
		return fmt.Errorf("keep the files that would be replaced, so nothing was undone: %w", err)
	}
	t.out.Files, err = w.writeForUser(ctx)
	if err == nil {
		err = t.removeFromLedger(ctx, chosen)
	}
	sortChanges(t.out.Files)
	if err != nil {
		kind, _ := fault.Describe(err)
		return fault.New(kind, err, "Run `sandbox undo` again to finish.")
	}
	return nil
}

// findAction reads the ledger and takes its last action. It first records a live run that was killed.
func (t *takingBack) findAction(ctx context.Context) (err error) {
	if t.ledger, err = t.readLedger(); err != nil {
		return err
	}
	if t.ledger.Started > t.ledger.Run {
		if t.opts.Running != nil && t.opts.Running() {
			return fault.New(fault.Failed, errors.New("the session is still working on the folder"), "End it first.")
		}
		if err := t.endRun(ctx, true); err != nil {
			return err
		}
		if t.ledger, err = t.readLedger(); err != nil {
			return err
		}
	}
	t.action = t.ledger.last()
	if t.action == nil {
		return fault.New(fault.Failed, ErrNothingToUndo, "")
	}
	t.out.Live, t.out.Branch = t.action.Live, t.action.Branch
	return nil
}

// choose returns the indexes in the action of the latest edits of the chosen paths.
func (t *takingBack) choose() ([]int, error) {
	var chosen []int
	matched := make([]bool, len(t.opts.Paths))
	for rel, i := range t.action.latest() {
		wanted := len(t.opts.Paths) == 0
		for n, given := range t.opts.Paths {
			if nofollow.Under(cleanPath(given), rel) {
				wanted, matched[n] = true, true
			}
		}
		if wanted {
			chosen = append(chosen, i)
		}
	}
	if n := slices.Index(matched, false); n >= 0 {
		return nil, fault.New(fault.Failed, fmt.Errorf("%s is not among the files that the session changed last", t.opts.Paths[n]), "")
	}
	slices.Sort(chosen)
	return t.action.withoutClashes(chosen), nil
}

// withoutClashes leaves an edit for the next undo if a later one brings back a file above or beneath its own. That
// happens when the user has put a file in a folder's place, or the reverse, between two live runs.
func (a *action) withoutClashes(chosen []int) []int {
	files := map[string]int{}
	for _, i := range chosen {
		if a.Edits[i].Before.exists() {
			files[a.Edits[i].Path] = i
		}
	}
	older := map[int]bool{}
	for rel, i := range files {
		for dir := range foldersAbove(rel) {
			if above, clashes := files[dir]; clashes {
				older[min(i, above)] = true
			}
		}
	}
	return slices.DeleteFunc(chosen, func(i int) bool { return older[i] })
}

// plan reads both versions of each file that is not yet as it was.
func (t *takingBack) plan(ctx context.Context, chosen []int) ([]reversal, error) {
	var edits []edit
	for _, i := range chosen {
		if e := t.action.Edits[i]; !e.Before.isAt(t.folder, e.Path) {
			edits = append(edits, e)
		}
	}
	fromGit, err := t.fromGit(ctx, edits)
	if err != nil {
		return nil, err
	}
	var reversals []reversal
	for _, e := range edits {
		before := version{e.Before.Mode, t.saved, e.Before.At}
		if e.Before.exists() && !e.Before.At.Kept {
			var why string
			before, why, err = t.asCheckedOut(e.Before, fromGit[e.Before.ID])
			if err != nil {
				return nil, err
			}
			if why != "" {
				t.out.Left = append(t.out.Left, Withheld{e.Path, why})
				continue
			}
		}
		if st, err := t.folder.Lstat(e.Path); err == nil && st.Mode.IsRegular() && st.Size > maxTotal {
			return nil, fault.New(fault.Failed, fmt.Errorf("%s is too large to keep, so nothing was undone", git.Quote(e.Path)), "Move it away first.")
		}
		now, err := readFileState(t.folder, e.Path, git.IsSHA256(e.After.ID), t.temp)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", git.Quote(e.Path), fault.WithoutPath(err))
		}
		r := reversal{now: now, later: e.whyLater(now), merged: e.Unmerged}
		r.Change = Change{Path: e.Path, Kind: kindOf(now.exists(), before.exists()), new: before, private: e.Before.Private}
		r.old = version{now.Mode, t.temp, now.At}
		if !r.old.equal(r.new) {
			reversals = append(reversals, r)
		}
	}
	return reversals, nil
}

// whyLater says why now may be a later edit of the user's, or "" if it is what the session left.
func (e edit) whyLater(now fileState) string {
	switch {
	case now.same(e.After) && e.Unsure && now.exists():
		return "the session was killed, so this may be a later edit of yours"
	case now.same(e.After):
		return ""
	case !now.exists():
		return "you have deleted it"
	case e.After.exists() && e.After.ID == "":
		return "it could not be read when the session ended"
	}
	return "you have changed it"
}

// fromGit reads the earlier versions that were not saved out of the user's repositories, by ID.
func (t *takingBack) fromGit(ctx context.Context, edits []edit) (map[string]span, error) {
	found := map[string]span{}
	for _, work := range t.ledger.Repos {
		var missing []string
		for _, e := range edits {
			if e.Before.ID != "" && !e.Before.At.Kept && !found[e.Before.ID].Kept {
				missing = append(missing, e.Before.ID)
			}
		}
		if len(missing) == 0 {
			break
		}
		repo, err := t.gitHost().Find(ctx, work)
		if err != nil {
			continue
		}
		err = repo.Blobs(ctx, missing, func(id string, size int64, content io.Reader) error {
			blob := fileState{Size: size}
			err := blob.read(content, git.IsSHA256(id), t.temp)
			// Git does not check an object against its name, and a container may have shared the git folder.
			if blob.ID == id {
				found[id] = blob.At
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// asCheckedOut turns git's blob back into the file that it was, or says why it cannot. If their sizes differ, git has
// converted the file, and only a change of line endings can be reversed here.
func (t *takingBack) asCheckedOut(file fileState, blob span) (v version, why string, err error) {
	v = version{file.Mode, t.temp, blob}
	switch {
	case file.ID == "":
		return v, "it was too large to save", nil
	case !blob.Kept:
		return v, "your repository no longer has that version", nil
	case blob.Size == file.Size:
		return v, "", nil
	}
	const filtered = "git stores it through a filter; `git restore` brings it back"
	if blob.Size > maxText {
		return v, filtered, nil
	}
	text := strings.ReplaceAll(v.start(maxText), "\n", "\r\n")
	if int64(len(text)) != file.Size {
		return v, filtered, nil
	}
	v.at, _, err = t.temp.addFrom(strings.NewReader(text), file.Size)
	return v, "", err
}

// refuse names the files that stand in the way, if there are any.
func (t *takingBack) refuse(reversals []reversal, conflicts []Conflict) error {
	lines := conflictLines(conflicts)
	hint := "Move those away, or take back the others with `sandbox undo -- PATH...`."
	for _, r := range reversals {
		if r.later == "" || t.opts.Force {
			continue
		}
		hint = "Take back the others with `sandbox undo -- PATH...`, or insist with --force, which keeps a copy of what it replaces."
		lines = append(lines, git.Quote(r.Path)+": "+r.later)
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	return fault.New(fault.Failed, listed(ErrLaterEdit, lines), hint)
}

// removeFromLedger takes the edits out of the ledger, and the action with its last one.
func (t *takingBack) removeFromLedger(ctx context.Context, chosen []int) error {
	var rest []edit
	for i, e := range t.action.Edits {
		if _, taken := slices.BinarySearch(chosen, i); !taken {
			rest = append(rest, e)
		}
	}
	name := t.action.packName()
	t.action.Edits = rest
	if len(rest) == 0 {
		t.ledger.Actions = t.ledger.Actions[:len(t.ledger.Actions)-1]
	}
	t.out.More = len(t.ledger.Actions) > 0
	// Once every live edit has been taken back, the folder again has all that the session's stashes hold.
	if t.out.Live && !t.out.More && len(t.out.Left) == 0 && t.ledger.SavedEveryStash {
		t.ledger.Stashes = t.liveStashes(ctx)
	}
	if err := t.writeLedger(t.ledger); err != nil || len(rest) > 0 {
		return err
	}
	_ = t.remove(name) // It goes with the session at the latest.
	return nil
}
