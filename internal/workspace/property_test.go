package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

// scramble makes random file operations beneath top. Those that the file system refuses simply do not happen.
func scramble(t *rapid.T, top, label string) {
	name := rapid.SampledFrom([]string{"a", "b", "c d", "é", "q\"\\\t\n", "-x"})
	pathOf := rapid.Custom(func(t *rapid.T) string { return filepath.Join(rapid.SliceOfN(name, 1, 3).Draw(t, "names")...) })
	line := rapid.SampledFrom([]string{"one\n", "two\n", "three\r\n", "\n", "no end", "-- \n", "caf\xe9\n", "\x00\n", "@@ -1 +1 @@\n", " \n"})
	text := rapid.Map(rapid.SliceOfN(line, 0, 30), func(lines []string) []byte { return []byte(strings.Join(lines, "")) })
	content := rapid.OneOf(text, rapid.SliceOfN(rapid.Byte(), 0, 300))
	root, err := os.OpenRoot(top)
	must(t, err)
	defer root.Close()
	for range rapid.IntRange(0, 16).Draw(t, label) {
		rel := pathOf.Draw(t, "path")
		op := rapid.SampledFrom([]string{"write", "write", "replace", "append", "remove", "chmod", "symlink", "link", "rename", "mkdir"}).Draw(t, "op")
		if op == "replace" {
			_ = root.RemoveAll(rel)
		}
		_ = root.MkdirAll(filepath.Dir(rel), 0o755)
		switch op {
		case "write", "replace":
			_ = root.WriteFile(rel, content.Draw(t, "content"), 0o644)
		case "append":
			old, _ := root.ReadFile(rel)
			_ = root.WriteFile(rel, append(old, line.Draw(t, "line")...), 0o644)
		case "remove":
			_ = root.RemoveAll(rel)
		case "chmod":
			if info, err := root.Stat(rel); err == nil && info.Mode().IsRegular() {
				_ = root.Chmod(rel, info.Mode()^0o111)
			}
		case "symlink":
			_ = root.Symlink(pathOf.Draw(t, "target"), rel)
		case "link":
			_ = root.Link(pathOf.Draw(t, "source"), rel)
		case "rename":
			_ = root.Rename(pathOf.Draw(t, "source"), rel)
		case "mkdir":
			_ = root.Mkdir(rel, 0o755)
		}
	}
	// Git cannot put a folder in the place of a symlink that leads to itself, even by a patch of its own.
	for rel := range contents(t, top) {
		if _, err := root.Stat(rel); errors.Is(err, syscall.ELOOP) {
			must(t, root.Remove(rel))
		}
	}
}

// property checks f on folders of random files.
func property(t *testing.T, check func(t *rapid.T, f *fixture)) {
	t.Parallel()
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		top, err := os.MkdirTemp(parent, "")
		must(t, err)
		f := fixtureIn(t, top)
		scramble(t, f.Root, "first")
		f.open()
		defer func() { f.Close() }()
		check(t, f)
	})
}

func TestApplyAndGitApplyBothReproduceTheCopy(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		twin := filepath.Join(f.Dirs.Home, "twin")
		scramble(t, f.private(), "session")
		want, changes := contents(t, f.private()), f.snapshot()
		defer changes.Close()
		must(t, os.WriteFile(twin+".patch", []byte(patchOf(t, changes)), 0o644))
		// Git does not represent empty folders, and they are in its way.
		f.user("cp -R . ../twin; cd ../twin; find . -mindepth 1 -type d -empty -delete; git apply --allow-empty --whitespace=nowarn ../twin.patch")
		same(t, contents(t, twin), want)
		f.applyAll()
		same(t, contents(t, f.Root), want)
		f.expect()
	})
}

func TestAnApplyCutShortAnywhereCanBeRunAgain(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		scramble(t, f.private(), "session")
		changes := f.snapshot()
		defer changes.Close()
		baseline, err := os.ReadFile(filepath.Join(f.Dir, baselineFile))
		must(t, err)
		s := &store{dir: f.Dir}
		s.state, _ = readState(f.Dir)
		cutShort := &countdown{t.Context(), rapid.IntRange(0, len(changes.Files)).Draw(t, "steps")}
		_ = s.apply(cutShort, changes.Files, false, &Applied{}, checkAndWrite)
		s.close()
		// A killed process does not get to note what it has done.
		must(t, os.WriteFile(filepath.Join(f.Dir, baselineFile), baseline, 0o600))
		f.applyAll()
		same(t, contents(t, f.Root), contents(t, f.private()))
		f.expect()
	})
}

func TestTheUsersEditsFlowIntoAnUntouchedCopy(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		scramble(t, f.Root, "user")
		f.open().expect()
		same(t, contents(t, f.private()), contents(t, f.Root))
	})
}

func TestContinuingLosesNothingOfTheSessions(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		scramble(t, f.private(), "session")
		changes, before := f.snapshot(), contents(t, f.private())
		defer changes.Close()
		scramble(t, f.Root, "user")
		users := contents(t, f.Root)
		after := contents(t, f.open().private())
		for _, c := range changes.Files {
			same(t, after[c.Path], before[c.Path])
		}
		same(t, contents(t, f.Root), users)
	})
}

func TestUndoRestoresTheCheckpoint(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		scramble(t, f.private(), "earlier")
		want := contents(t, f.private())
		must(t, f.Checkpoint(t.Context()))
		scramble(t, f.private(), "turn")
		if rapid.Bool().Draw(t, "applied") {
			f.applyAll()
		}
		_, err := f.Undo(t.Context())
		must(t, err)
		same(t, contents(t, f.private()), want)
	})
}

// countdown is a context that ends after it has been asked some times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}
