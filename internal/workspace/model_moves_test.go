package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/sandbox/sandbox/profiles"
)

// world is a user's folder and their sessions, with what the model knows of them.
type world struct {
	t      *rapid.T
	first  *fixture
	root   string
	layout string
	serial int

	sessions []*modelSession
	// running is the one session that has a container, or nil.
	running *modelSession
	// precious is the user's content that git does not have, and that they have not removed.
	precious map[string]bool
	// fresh has the paths that hold what the user wrote there.
	fresh map[string]bool
}

// modelSession is a session with what its containers did. The empty text stands for no file.
type modelSession struct {
	*fixture
	// did has the contents that a path may have in a diff, and gave those that were applied.
	did, gave map[string][]string
	// work is what a container wrote to the copy and nobody has taken, overwritten or applied.
	work map[string]string
	// touched has every path that a container has changed in the copy.
	touched map[string]bool
	// shown is the user's content that an apply replaced. It may go with the session.
	shown     []string
	committed bool
}

func newWorld(t *rapid.T, top, templates string) *world {
	w := &world{t: t, precious: map[string]bool{}, fresh: map[string]bool{}}
	w.layout = layouts()[rapid.IntRange(0, len(layouts())-1).Draw(t, "layout")].name
	t.Logf("the layout is %s", w.layout)
	must(t, os.CopyFS(filepath.Join(top, "work"), os.DirFS(filepath.Join(templates, w.layout))))
	w.first = fixtureIn(t, top)
	// The workspace lies apart from the sessions, and failures are injected into both.
	w.root = filepath.Join(filepath.Dir(w.first.Dirs.Home), "work", "my project")
	w.first.Root = w.root
	if w.layout == "plain" {
		for _, text := range filesIn(t, w.root) {
			w.precious[text] = true
		}
	}
	for range rapid.IntRange(0, 2).Draw(t, "uncommitted edits") {
		w.userEdits()
	}
	return w
}

// isLeftover reports whether rel is a temporary file that a crash left behind.
func isLeftover(rel string) bool { return strings.HasPrefix(path.Base(rel), ".sandbox-") }

// filesIn returns the text of the files beneath top, which need not exist.
func filesIn(t fataler, top string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(top, func(full string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.Name() == ".git" && d.IsDir():
			return filepath.SkipDir
		case d.IsDir() || d.Name() == ".git" || isLeftover(full):
			return nil
		}
		data, err := os.ReadFile(full)
		files[full[len(top)+1:]] = string(data)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	return files
}

// difference is a path's text before and after.
type difference struct{ rel, before, after string }

// watch returns what do changes beneath top.
func (w *world) watch(top string, do func()) (found []difference) {
	before := filesIn(w.t, top)
	do()
	after := filesIn(w.t, top)
	for rel, text := range before {
		if after[rel] != text {
			found = append(found, difference{rel, text, after[rel]})
		}
	}
	for rel, text := range after {
		if _, existed := before[rel]; !existed {
			found = append(found, difference{rel, "", text})
		}
	}
	return found
}

// putFile replaces whatever is in the way.
func putFile(top, rel, text string) {
	full := filepath.Join(top, rel)
	if os.MkdirAll(filepath.Dir(full), 0o755) != nil {
		_ = os.Remove(filepath.Dir(full))
		_ = os.MkdirAll(filepath.Dir(full), 0o755)
	}
	if os.WriteFile(full, []byte(text), 0o644) != nil {
		_ = os.RemoveAll(full)
		_ = os.WriteFile(full, []byte(text), 0o644)
	}
}

// edit writes, removes or moves a file. It returns the path and the text if it wrote one.
func (w *world) edit(top, author string) (rel, text string) {
	rel = rapid.SampledFrom(paths()).Draw(w.t, "path")
	switch rapid.SampledFrom([]string{"write", "write", "remove", "write", "move"}).Draw(w.t, "edit") {
	case "remove":
		_ = os.RemoveAll(filepath.Join(top, rel))
	case "move":
		if from := filepath.Join(top, rel); rel != "e" {
			_ = os.Rename(from, filepath.Join(top, rapid.SampledFrom([]string{"new", "b"}).Draw(w.t, "to")))
		}
	default:
		w.serial++
		text = fmt.Sprintln(author, w.serial)
		putFile(top, rel, text)
	}
	return rel, text
}

// asUser runs something that the user does to the folder. What they remove is theirs to lose.
func (w *world) asUser(do func()) {
	// What is edited beside a live container counts as the session's.
	if w.running != nil && w.running.Policy.Mode == profiles.Live {
		w.stop()
	}
	changed := w.watch(w.root, do)
	for _, d := range changed {
		delete(w.fresh, d.rel)
		if !slices.ContainsFunc(changed, func(other difference) bool { return other.after == d.before }) {
			delete(w.precious, d.before)
		}
	}
}

func (w *world) userEdits() {
	var rel, text string
	w.asUser(func() { rel, text = w.edit(w.root, "user") })
	if text != "" {
		w.precious[text], w.fresh[rel] = true, true
	}
}

// drawGit draws a repository of the workspace, and commands to run there.
func (w *world) drawGit(kinds ...string) (repo, kind string, commands []string) {
	add := "add -A ."
	if w.layout == "nested" {
		add += " :!lib"
		repo = rapid.SampledFrom([]string{"lib", ""}).Draw(w.t, "repository")
	}
	w.serial++
	commit := "commit -q --allow-empty -m " + strconv.Itoa(w.serial)
	kind = rapid.SampledFrom(kinds).Draw(w.t, "git")
	return repo, kind, map[string][]string{
		"commit":      {add, commit},
		"side commit": {"checkout -qb side" + strconv.Itoa(w.serial), add, commit, "checkout -q main"},
		"other":       {"checkout -q other"},
		"main":        {"checkout -q main"},
		"stash":       {"stash -q"},
		"pop":         {"stash pop -q"},
		"reset":       {"reset -q --hard"},
		"clean":       {"clean -qfd -e lib"},
	}[kind]
}

// runGit reports whether all commands succeeded. Git may refuse one, as it would for anybody.
func runGit(dir string, commands []string, env ...string) bool {
	for _, command := range commands {
		cmd := exec.Command("git", append([]string{"-c", "core.fsync=none"}, strings.Fields(command)...)...)
		cmd.Dir = dir
		cmd.Env = cleanEnv(env)
		if cmd.Run() != nil {
			return false
		}
	}
	return true
}

func (w *world) userRunsGit() {
	if w.layout == "plain" {
		w.userEdits()
		return
	}
	repo, kind, commands := w.drawGit("other", "commit", "main", "stash")
	var done bool
	w.asUser(func() { done = runGit(filepath.Join(w.root, repo), commands) })
	if !done || kind != "commit" {
		return
	}
	for rel, text := range filesIn(w.t, w.root) {
		if w.layout != "nested" || strings.HasPrefix(rel, "lib/") == (repo == "lib") {
			delete(w.precious, text)
		}
	}
}

// inContainer runs something that a container does to its workspace, and starts one if none runs.
func (w *world) inContainer(do func(s *modelSession, top string)) {
	if w.running == nil {
		w.start()
	}
	s := w.running
	switch {
	case s == nil:
	case s.Policy.Mode == profiles.Live:
		for _, d := range w.watch(w.root, func() { do(s, w.root) }) {
			delete(w.fresh, d.rel)
		}
	default:
		s.note(w.watch(s.private(), func() { do(s, s.private()) }))
	}
}

// note records changes to the copy as the session's own.
func (s *modelSession) note(changed []difference) {
	for _, d := range changed {
		s.did[d.rel], s.touched[d.rel] = []string{d.after}, true
		if s.work[d.rel] != d.after {
			delete(s.work, d.rel)
		}
	}
}

func (w *world) containerEdits() {
	w.inContainer(func(s *modelSession, top string) {
		if rel, text := w.edit(top, "container"); text != "" && top != w.root {
			s.work[rel] = text
		}
	})
}

func (w *world) containerRunsGit() {
	if w.layout == "plain" {
		w.containerEdits()
		return
	}
	w.inContainer(func(s *modelSession, top string) {
		repo, kind, commands := w.drawGit("reset", "side commit", "stash", "commit", "other", "clean", "pop", "main")
		name, tree := nameFor(repo), filepath.Join(top, repo)
		if w.layout == "subfolder" {
			name = freshName
		}
		// The variables stand in for the container's mounts.
		done := runGit(tree, commands, "GIT_DIR="+filepath.Join(s.Dir, gitDir, name), "GIT_WORK_TREE="+tree,
			"GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(w.root, repo, ".git/objects"))
		s.committed = s.committed || done && strings.HasSuffix(kind, "commit")
	})
}

// attempt runs an operation of the host, perhaps with a failure at some write. Unless one strikes, only the errors in
// allowed may come.
func (w *world) attempt(do func() error, allowed ...error) (err error) {
	var struck bool
	how := rapid.SampledFrom([]failure{"", "", crash, "", fullDisk}).Draw(w.t, "failure")
	if how == "" {
		err = do()
	} else {
		good := rapid.IntRange(0, 24).Draw(w.t, "good writes")
		struck = failingIn(filepath.Dir(w.first.Dirs.Home), how, good, func() { err = do() })
	}
	w.t.Logf("struck: %t; error: %v", struck, err)
	if struck && how == crash {
		w.kill()
	}
	if !struck && !slices.ContainsFunc(allowed, func(e error) bool { return errors.Is(err, e) }) {
		must(w.t, err)
	}
	return err
}

// attemptAside is attempt for an operation that must leave the user's folder alone.
func (w *world) attemptAside(do func() error, allowed ...error) (err error) {
	if changed := w.watch(w.root, func() { err = w.attempt(do, allowed...) }); len(changed) > 0 {
		w.t.Fatalf("the folder has changed: %q", changed)
	}
	return err
}

// kill ends the running session as the death of its process would.
func (w *world) kill() {
	if w.running != nil {
		w.running.claim.release()
		w.running.reload()
		w.running = nil
	}
}

func (s *modelSession) reload() { s.Workspace = &Workspace{dir: s.Dir} }

// pick draws one of the sessions, most often the latest. It returns nil if there is none.
func (w *world) pick() *modelSession {
	if len(w.sessions) == 0 {
		return nil
	}
	return w.sessions[len(w.sessions)-1-rapid.IntRange(0, len(w.sessions)-1).Draw(w.t, "sessions back")]
}

var errPendingInLive = errors.New("the switch to live was refused")

// start begins a session, resumes one, or switches the running one to another profile.
func (w *world) start() {
	s := w.pick()
	if s == nil || rapid.IntRange(0, 4).Draw(w.t, "new if 4") == 4 {
		w.serial++
		s = &modelSession{fixture: w.first.another(strconv.Itoa(w.serial)), did: map[string][]string{}, gave: map[string][]string{}}
		s.work, s.touched = map[string]string{}, map[string]bool{}
		s.reload()
		s.Policy.Mode = rapid.SampledFrom([]profiles.WorkspaceMode{profiles.Review, profiles.Live}).Draw(w.t, "mode")
		w.sessions = append(w.sessions, s)
	}
	switches := rapid.IntRange(0, 3).Draw(w.t, "switch if 3") == 3
	if switches && s == w.running {
		s.Close()
		w.running = nil
	}
	w.stop()
	cfg := s.Config
	if switches && cfg.Policy.Mode == profiles.Review {
		cfg.Policy.Mode = profiles.Live
	} else if switches {
		cfg.Policy.Mode = profiles.Review
	}
	w.t.Logf("session %s starts in %s", path.Base(s.Dir), cfg.Policy.Mode)
	_ = w.attemptAside(func() error {
		opened, err := Open(w.t.Context(), cfg)
		if err != nil && strings.Contains(err.Error(), "a live workspace would lose") {
			return errPendingInLive
		} else if err != nil {
			return err
		}
		opened.Started()
		s.Workspace, s.Config, w.running = opened, cfg, s
		return nil
	}, errPendingInLive)
	w.checkDiff(s).Close()
}

func (s *modelSession) end(t *rapid.T) error {
	changes, err := s.Finish(t.Context())
	if changes != nil {
		changes.Close()
	}
	s.reload()
	return err
}

func (w *world) stop() {
	if s := w.running; s != nil {
		w.running = nil
		_ = w.attemptAside(func() error { return s.end(w.t) })
	}
}

func (w *world) stopReliably() {
	if s := w.running; s != nil {
		w.running = nil
		must(w.t, s.end(w.t))
	}
}

// prompt does what precedes a prompt of an interactive session, and then has the container edit.
func (w *world) prompt() {
	if s := w.running; s != nil {
		_ = w.attemptAside(func() error {
			if _, err := s.FlowIn(w.t.Context()); err != nil {
				return err
			}
			return s.Checkpoint(w.t.Context())
		})
		w.checkDiff(s).Close()
	}
	w.containerEdits()
}

func (w *world) undoPrompt() {
	s := w.running
	if s == nil || s.Policy.Mode != profiles.Review {
		return
	}
	command := rapid.SampledFrom([]string{"/undo", "/undo", "/redo"}).Draw(w.t, "way")
	changed := w.watch(s.private(), func() {
		_ = w.attemptAside(func() (err error) {
			if command == "/undo" {
				_, err = s.Undo(w.t.Context())
			} else {
				_, err = s.Redo(w.t.Context())
			}
			return err
		})
	})
	for _, d := range changed {
		if !s.touched[d.rel] {
			w.t.Fatalf("%s changed %s, which no container had", command, d)
		}
	}
	s.note(changed)
	w.checkDiff(s).Close()
}

// pickToWrite draws a session that is to write the folder, which no live container then does.
func (w *world) pickToWrite() *modelSession {
	if w.running != nil && w.running.Policy.Mode == profiles.Live {
		w.stop()
	}
	return w.pick()
}

func (w *world) apply() {
	s := w.pickToWrite()
	if s == nil {
		return
	}
	changes := w.checkDiff(s)
	defer changes.Close()
	if !changes.Pending || len(changes.Files) == 0 {
		return
	}
	var shown []difference
	for _, f := range changes.Files {
		shown = append(shown, difference{f.Path, f.old.start(100), f.new.start(100)})
	}
	opts := ApplyOptions{Merge: rapid.IntRange(0, 3).Draw(w.t, "merge if 3") == 3}
	if rapid.IntRange(0, 3).Draw(w.t, "one path if 3") == 3 {
		opts.Paths = []string{changes.Files[0].Path}
	}
	var err error
	for _, d := range w.watch(w.root, func() {
		err = w.attempt(func() error {
			_, err := s.Apply(w.t.Context(), changes, opts)
			return err
		}, ErrConflict)
	}) {
		if !slices.Contains(shown, d) {
			w.t.Fatalf("the apply made the change %q, but the diff showed %q", d, shown)
		}
		s.shown, s.gave[d.rel] = append(s.shown, d.before), append(s.gave[d.rel], d.after)
		delete(s.work, d.rel)
		delete(w.fresh, d.rel)
		if err == nil {
			delete(s.did, d.rel)
		}
	}
	if err == nil && s != w.running {
		_ = w.attemptAside(func() error { return s.end(w.t) })
	}
	w.checkDiff(s).Close()
}

func (w *world) undo() {
	s := w.pickToWrite()
	if s == nil {
		return
	}
	opts := TakeBackOptions{Force: rapid.IntRange(0, 3).Draw(w.t, "force if 3") == 3}
	for _, d := range w.watch(w.root, func() {
		_ = w.attempt(func() error {
			_, err := s.TakeBack(w.t.Context(), opts)
			return err
		}, ErrNothingToUndo, ErrLaterEdit)
	}) {
		if w.fresh[d.rel] && !opts.Force {
			w.t.Fatalf("the undo overwrote a later edit: %q", d)
		}
		delete(w.fresh, d.rel)
	}
	for rel, applied := range s.gave {
		s.did[rel] = append(s.did[rel], applied...)
	}
	w.checkDiff(s).Close()
}

func (w *world) discard() {
	w.stop()
	s := w.pick()
	if s == nil {
		return
	}
	err := w.attemptAside(s.Discard, errUsersWork)
	if !errors.Is(err, errUsersWork) {
		clear(s.work)
		s.committed = false
	}
	if err == nil {
		clear(s.did)
	}
}

// prune removes the sessions that say that they hold the only copy of nothing.
func (w *world) prune() {
	w.stop()
	w.sessions = slices.DeleteFunc(w.sessions, func(s *modelSession) bool {
		changes := w.checkDiff(s)
		defer changes.Close()
		if changes.Only.Any() {
			return false
		}
		w.t.Logf("session %s is removed", path.Base(s.Dir))
		if s.committed || len(s.work) > 0 {
			w.t.Fatalf("it had commits (%t) or changes %q", s.committed, s.work)
		}
		must(w.t, os.RemoveAll(s.Dir))
		inFolder := map[string]bool{}
		for _, text := range filesIn(w.t, w.root) {
			inFolder[text] = true
		}
		for _, text := range s.shown {
			if !inFolder[text] {
				delete(w.precious, text)
			}
		}
		return true
	})
}
