package workspace

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/profiles"
)

// fataler is what testing.T, testing.B and rapid.T have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t fataler, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// skipIfShort leaves a slow test out of a run with -short.
func skipIfShort(t *testing.T, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip(why)
	}
}

// fixture is a user's folder and one session on it. The test plays the container, by writing to the private copy.
type fixture struct {
	t fataler
	Config
	*Workspace
}

func fixtureIn(t fataler, top string) *fixture {
	home := filepath.Join(dirs.Resolve(top), "home")
	f := &fixture{t: t, Config: Config{
		Root: filepath.Join(home, "my project"), Dir: filepath.Join(home, "state/sessions/1"),
		Dirs: dirs.Dirs{Home: home, Config: home + "/.config/sandbox", State: home + "/state", Cache: home + "/cache"},
		Policy: profiles.Workspace{
			Mode: profiles.Review, Git: profiles.GitPrivate,
			Hide: []string{".env", ".env.*", ".ssh"}, Show: []string{".env.example"}, Protect: []string{".envrc", ".vscode", "deploy/**"},
		},
	}}
	must(t, os.MkdirAll(f.Root, 0o755))
	return f
}

// newFixture makes a folder and runs a script in it.
func newFixture(t *testing.T, script string) *fixture {
	t.Helper()
	t.Parallel()
	f := fixtureIn(t, t.TempDir())
	f.user(script)
	return f
}

// another returns a second session on the same folder.
func (f *fixture) another(name string) *fixture {
	other := &fixture{t: f.t, Config: f.Config}
	other.Dir = filepath.Join(filepath.Dir(f.Dir), name)
	return other
}

const commitAll = "git init -q -b main; git add -Af; git commit -qm first\n"

// cleanEnv returns the variables for a test's own programs, with env added.
func cleanEnv(env []string) []string {
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com",
		"GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
		// Or each commit starts a second git.
		"GIT_CONFIG_PARAMETERS='maintenance.auto=false'",
	}, env...)
}

// shell runs a script that must succeed, and returns its output.
func shell(t fataler, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = cleanEnv(env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (f *fixture) private() string { return filepath.Join(f.Dir, copyDir) }

// user runs a script in the user's folder.
func (f *fixture) user(script string) string {
	f.t.Helper()
	return shell(f.t, f.Root, script)
}

// session runs a script in the private copy, as a container would.
func (f *fixture) session(script string) string {
	f.t.Helper()
	return shell(f.t, f.private(), script)
}

func (f *fixture) open() *fixture {
	f.t.Helper()
	w, err := Open(context.Background(), f.Config)
	must(f.t, err)
	w.Started()
	f.Workspace = w
	return f
}

func (f *fixture) snapshot() *Changes {
	f.t.Helper()
	changes, err := f.Changes(context.Background())
	must(f.t, err)
	return changes
}

// expect checks the changes, each as its kind's initial, its path, and a ! if it is risky.
func (f *fixture) expect(want ...string) *Changes {
	f.t.Helper()
	changes := f.snapshot()
	same(f.t, describe(changes.Files), slices.Sorted(slices.Values(want)))
	return changes
}

func describe(files []Change) (lines []string) {
	for _, c := range files {
		line := string(c.Kind[0]) + " " + c.Path
		if c.Risk != "" {
			line += "!"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func (f *fixture) applyAll() {
	f.t.Helper()
	changes := f.snapshot()
	defer changes.Close()
	_, err := f.Apply(context.Background(), changes, ApplyOptions{AllowRisky: true})
	must(f.t, err)
}

func patchOf(t fataler, changes *Changes) string {
	t.Helper()
	var patch bytes.Buffer
	must(t, changes.WritePatch(&patch))
	return patch.String()
}

func (f *fixture) mountAt(rel string) engine.Mount {
	f.t.Helper()
	mounts := f.Mounts()
	i := slices.IndexFunc(mounts, func(m engine.Mount) bool { return m.Target == filepath.Join(f.Root, rel) })
	if i < 0 {
		f.t.Fatalf("nothing is mounted at %q", rel)
	}
	return mounts[i]
}

// contents returns all that git represents of a folder, by path. A symlink is "-> TARGET", and the text of an executable
// file starts with "x ".
func contents(t fataler, top string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(top, func(full string, d fs.DirEntry, err error) error {
		rel, _ := relative(top, full)
		if err != nil || d.IsDir() {
			if rel == ".git" {
				return filepath.SkipDir
			}
			return err
		}
		if target, err := os.Readlink(full); err == nil {
			files[rel] = "-> " + target
			return nil
		}
		info, _ := d.Info()
		data, err := os.ReadFile(full)
		files[rel] = string(data)
		if info.Mode()&0o100 != 0 {
			files[rel] = "x " + files[rel]
		}
		return err
	}))
	return files
}

// in sets the mode for the next open.
func (f *fixture) in(mode profiles.WorkspaceMode) *fixture {
	f.Policy.Mode = mode
	return f
}

// mentions checks that there is an error, and that it or its hint holds text.
func mentions(t fataler, err error, text string) {
	t.Helper()
	if _, hint := fault.Describe(err); err == nil || !strings.Contains(err.Error()+hint, text) {
		t.Fatalf("got %v, want an error that mentions %q", err, text)
	}
}

func (f *fixture) apply(opts ApplyOptions) (Applied, error) {
	return f.Apply(context.Background(), f.snapshot(), opts)
}

// refused checks that err is want, which may be nil.
func refused(t fataler, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func withheld(changes *Changes) (paths []string) {
	for _, held := range changes.Withheld {
		paths = append(paths, held.Path)
	}
	return paths
}

func TestMain(m *testing.M) {
	// -rapid.seed and -rapid.checks on the command line still win.
	for name, value := range map[string]string{"rapid.seed": "3", "rapid.checks": "40", "rapid.nofailfile": "true", "rapid.shrinktime": "5s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	// Every entry of PATH is checked before each run of git, so a short one saves time.
	if program, err := exec.LookPath("git"); err == nil {
		_ = os.Setenv("PATH", filepath.Dir(program)+":/usr/bin:/bin")
	}
	os.Exit(m.Run())
}
