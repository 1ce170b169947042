package workspace

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// replacedFile is a file that TakeBack has overwritten or removed, and keeps in a numbered folder.
type replacedFile struct {
	Number int
	Path   string
	State  fileState
	// Users says that it may be the user's own edit and not the session's.
	Users bool
}

func (s *store) replacedFolder(number int) string {
	return path.Join(s.path(replacedDir), strconv.Itoa(number))
}

// keepReplaced keeps the files that the reversals are about to replace. Applied files become pending changes again
// where they can. The others go to a new folder.
func (t *takingBack) keepReplaced(ctx context.Context, reversals []reversal) error {
	pending, err := t.makePending(ctx, reversals)
	if err != nil {
		return err
	}
	number := t.ledger.Numbered + 1
	w := writer{temp: t.tempName()}
	for _, r := range reversals {
		switch {
		case pending[r.Path]:
			t.out.Pending++
		case r.old.exists():
			w.files = append(w.files, Change{Path: r.Path, Kind: Added, new: r.old, private: true})
			t.ledger.Replaced = append(t.ledger.Replaced, replacedFile{Number: number, Path: r.Path, State: r.now, Users: r.later != ""})
		}
	}
	if len(w.files) == 0 {
		return nil
	}
	name := path.Join(replacedDir, strconv.Itoa(number))
	if err := t.remove(name); err != nil {
		return err
	}
	if err := t.writeInto(ctx, name, w); err != nil {
		return err
	}
	t.ledger.Numbered, t.out.Kept = number, t.replacedFolder(number)
	return t.writeLedger(t.ledger)
}

// writeInto has w write its files into a folder of the session's, which it makes.
func (s *store) writeInto(ctx context.Context, name string, w writer) error {
	own, err := nofollow.Open(s.dir)
	if err != nil {
		return err
	}
	defer own.Close()
	if w.top, err = own.MakeSub(name); err != nil {
		return err
	}
	defer w.top.Close()
	_, err = w.write(ctx)
	return err
}

// makePending moves the baseline back to the user's versions of applied files. It returns the paths whose applied
// version is then a pending change.
func (t *takingBack) makePending(ctx context.Context, reversals []reversal) (map[string]bool, error) {
	applied := slices.DeleteFunc(slices.Clone(reversals), func(r reversal) bool { return r.later != "" })
	if t.action.Live || !t.state.Copy || len(applied) == 0 {
		return nil, nil
	}
	root, err := t.readBaseline()
	if err != nil {
		return nil, err
	}
	if root == nil {
		err = t.makePartialCopy(ctx, applied)
	} else {
		err = t.moveBaselineBack(root, applied)
	}
	if err != nil {
		return nil, err
	}
	changes, err := t.changes(ctx)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	versions := map[string]version{}
	for _, f := range changes.Files {
		versions[f.Path] = f.new
	}
	pending := map[string]bool{}
	for _, r := range applied {
		v, listed := versions[r.Path]
		pending[r.Path] = listed && (v.equal(r.old) || r.wasMergedFrom(v))
	}
	return pending, nil
}

// moveBaselineBack leaves alone a file whose baseline is not the applied version, since the copy then holds the user's.
func (t *takingBack) moveBaselineBack(root *entry, applied []reversal) error {
	content, err := t.openContent()
	if err != nil {
		return err
	}
	defer content.close()
	var files []Change
	for _, r := range applied {
		given := root.find(r.Path).version(content)
		switch {
		case given.equal(r.old):
			files = append(files, r.Change)
		case r.wasMergedFrom(given):
			// The user's part has not flowed in yet, so the session's change goes back to what it was made from.
			base := version{r.merged.Before.Mode, t.saved, r.merged.Before.At}
			files = append(files, Change{Path: r.Path, Kind: Modified, new: base})
		}
	}
	return t.addToBaseline(files)
}

// wasMergedFrom reports whether the apply joined v, as the session's version, with edits of the user's.
func (r reversal) wasMergedFrom(v version) bool {
	if r.merged == nil || !v.at.Kept {
		return false
	}
	state, err := stateOf(v, git.IsSHA256(r.merged.After.ID))
	return err == nil && state.same(r.merged.After)
}

// makePartialCopy gives a session whose copy has been dropped one that holds only the applied files. If the session
// continues, the rest flows in like any new file of the user's.
func (t *takingBack) makePartialCopy(ctx context.Context, applied []reversal) error {
	if err := t.dropCopy(); err != nil {
		return err
	}
	content, err := t.openContent()
	if err != nil {
		return err
	}
	defer content.close()
	root := &entry{user: stamp{Stat: nofollow.Stat{Mode: fs.ModeDir | 0o700}}}
	w := writer{temp: t.tempName()}
	for _, r := range applied {
		if r.old.exists() {
			w.files = append(w.files, Change{Path: r.Path, Kind: Added, new: r.old, private: r.now.Private})
		}
		if !r.new.exists() {
			continue
		}
		e, err := newEntry(r.new, content)
		if err != nil {
			return err
		}
		root.put(r.Path, e)
	}
	if err := t.writeInto(ctx, copyDir, w); err != nil {
		return err
	}
	return t.writeBaseline(root)
}
