package workspace

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var sequences = flag.Int("sequences", 400, "how many sequences TestNoSequenceLosesWork draws; -rapid.seed=0 makes them fresh")

// TestNoSequenceLosesWork draws sequences of all that a user and their sessions do, and makes any write fail. Every
// content is written once, so its text says who wrote it. Whatever the sequence:
//
//   - no content of the user's is gone, unless they removed it or applied a diff that showed it;
//   - a diff holds only what a container did, and all that it wrote and that has not been applied;
//   - only an apply, an undo and a live container change the folder, and an undo spares the user's later edits.
func TestNoSequenceLosesWork(t *testing.T) {
	count := *sequences
	if testing.Short() {
		count /= 8 // Rapid draws a fifth of that.
	}
	// This test is not parallel, so no other one sees the count.
	checks := flag.Lookup("rapid.checks").Value
	usual := checks.String()
	must(t, checks.Set(strconv.Itoa(count)))
	defer func() { must(t, checks.Set(usual)) }()

	parent := t.TempDir()
	for _, l := range layouts() {
		l.build(t, filepath.Join(parent, l.name))
	}
	rapid.Check(t, func(t *rapid.T) {
		top, err := os.MkdirTemp(parent, "")
		must(t, err)
		defer os.RemoveAll(top)
		w := newWorld(t, top, parent)
		defer w.kill()
		w.start()
		for range rapid.IntRange(6, 18).Draw(t, "steps") {
			w.step()
		}
		w.recoverEverything()
	})
}

// layout is a place of the workspace among repositories.
type layout struct {
	name string
	// script runs in the folder above the workspace, which holds the first files.
	script string
}

func layouts() []layout {
	const commit = "git init -q -b main --template=; git add -A .; git commit -qm first; git checkout -qb other; " +
		"git rm -q %s; echo other > %s; git commit -qam other; git checkout -q main;"
	return []layout{
		{"top", "cd 'my project';" + fmt.Sprintf(commit, "-r b e", "a")},
		{"subfolder", fmt.Sprintf(commit, "-r */b */e", "'my project/a'")},
		{"nested", "cd 'my project'; mv lib ..;" + fmt.Sprintf(commit, "-r b e", "a") + "mv ../lib .; cd lib;" + fmt.Sprintf(commit, "y", "x")},
		{"plain", ""},
	}
}

// paths are all that anybody writes. e is a file or a folder.
func paths() []string { return []string{"a", "b", "lib/x", "lib/y", "e/f", "new", "e"} }

func (l layout) build(t *testing.T, dir string) {
	for _, rel := range paths()[:5] {
		putFile(filepath.Join(dir, "my project"), rel, "first "+rel+"\n")
	}
	shell(t, dir, l.script)
}

func (w *world) step() {
	type move struct {
		name   string
		weight int
		do     func()
	}
	var deck []string
	moves := map[string]func(){}
	for _, m := range []move{
		{"the container edits", 6, w.containerEdits},
		{"the user edits", 5, w.userEdits},
		{"start", 3, w.start},
		{"apply", 3, w.apply},
		{"undo", 2, w.undo},
		{"the container runs git", 3, w.containerRunsGit},
		{"the user runs git", 2, w.userRunsGit},
		{"prompt", 2, w.prompt},
		{"/undo", 2, w.undoPrompt},
		{"stop", 1, w.stop},
		{"discard", 1, w.discard},
		{"prune", 2, w.prune},
	} {
		deck = append(deck, slices.Repeat([]string{m.name}, m.weight)...)
		moves[m.name] = m.do
	}
	// Rapid favours small numbers, which the remainder evens out.
	name := deck[rapid.Uint32().Draw(w.t, "move")%uint32(len(deck))]
	w.t.Logf("%s", name)
	moves[name]()
}

// checkDiff compares a session's changes with what its containers did, and returns them.
func (w *world) checkDiff(s *modelSession) *Changes {
	changes := s.snapshot()
	if !changes.Pending {
		same(w.t, len(s.work), 0)
		return changes
	}
	pending := map[string]string{}
	for _, f := range changes.Files {
		pending[f.Path] = f.new.start(100)
		if !isLeftover(f.Path) && !slices.Contains(s.did[f.Path], pending[f.Path]) {
			w.t.Fatalf("the diff has %s %s with %q, but containers left %q there", f.Kind, f.Path, pending[f.Path], s.did[f.Path])
		}
	}
	for rel, text := range s.work {
		if pending[rel] != text {
			w.t.Fatalf("the container wrote %q to %s, but the diff has %q", text, rel, pending[rel])
		}
	}
	return changes
}

// recoverEverything undoes all that every session did, and must meet each content of the user's on the way.
func (w *world) recoverEverything() {
	w.stopReliably()
	missing := maps.Clone(w.precious)
	look := func(top string) {
		for _, text := range filesIn(w.t, top) {
			delete(missing, text)
		}
	}
	look(w.root)
	for _, s := range slices.Backward(w.sessions) {
		w.checkDiff(s).Close()
		for len(missing) > 0 {
			_, err := s.TakeBack(w.t.Context(), TakeBackOptions{Force: true})
			if errors.Is(err, ErrLaterEdit) {
				// A folder is where a file was, or the reverse. The user moves it away, as they are told to.
				must(w.t, os.RemoveAll(filepath.Join(w.root, "e")))
				_, err = s.TakeBack(w.t.Context(), TakeBackOptions{Force: true})
			}
			if errors.Is(err, ErrNothingToUndo) {
				break
			}
			must(w.t, err)
			look(w.root)
		}
		look(filepath.Join(s.Dir, replacedDir))
	}
	if len(missing) > 0 {
		w.t.Fatalf("the user's content is gone: %q", slices.Sorted(maps.Keys(missing)))
	}
}
