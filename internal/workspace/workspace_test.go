package workspace

import (
	"bytes"
	"context"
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
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/profiles"
)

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

func shell(t fataler, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com",
		"GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
		// Or each commit starts a second git.
		"GIT_CONFIG_PARAMETERS='maintenance.auto=false'",
	}, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (f *fixture) private() string { return filepath.Join(f.Dir, copyDir) }

func (f *fixture) user(script string) string { f.t.Helper(); return shell(f.t, f.Root, script) }

func (f *fixture) session(script string) string { f.t.Helper(); return shell(f.t, f.private(), script) }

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
		lines = append(lines, string(c.Kind[0])+" "+c.Path+strings.Repeat("!", min(len(c.Risk), 1)))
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

// contents returns all that git represents of a folder.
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
		files[rel] = strings.Repeat("x ", int(info.Mode()>>6&1)) + string(data)
		return err
	}))
	return files
}

func TestReviewLeavesTheFolderAloneUntilApply(t *testing.T) {
	f := newFixture(t, "mkdir d; echo a > a; echo b > d/b; echo c > c; ln -s a l;"+commitAll).open()
	before := contents(t, f.Root)
	same(t, contents(t, f.private()), before)
	f.expect()
	f.session("echo A > a; rm -r d; chmod +x c; ln -sf c l; mkdir n; printf '\\0\\0\\1' > n/bin")
	f.expect("m a", "d d/b", "m c", "m l", "a n/bin")
	same(t, contents(t, f.Root), before)
	f.applyAll()
	same(t, contents(t, f.Root), contents(t, f.private()))
	f.user("test ! -e d")
	same(t, f.expect().untouched(), true)
}

func TestASessionThatChangedNothingKeepsNoCopy(t *testing.T) {
	f := newFixture(t, "echo a > a;"+commitAll)
	for script, kept := range map[string]bool{"touch a": false, "echo b > a": true, "mkdir node_modules; touch node_modules/x": true} {
		f.open().session(script)
		_, err := f.Finish(t.Context())
		must(t, err)
		for _, name := range []string{copyDir + "/a", contentFile} {
			_, err = os.Stat(filepath.Join(f.Dir, name))
			same(t, err == nil, kept)
		}
		must(t, f.Discard())
		f.expect()
	}
}

func TestDiffNeedsNeitherTheProcessNorTheFolder(t *testing.T) {
	f := newFixture(t, "echo old > a").open()
	f.session("echo new > a")
	must(t, os.RemoveAll(f.Root))
	var err error
	f.Workspace, err = Load(f.Dir)
	must(t, err)
	if patch := patchOf(t, f.expect("m a")); !strings.HasSuffix(patch, "-old\n+new\n") {
		t.Fatal(patch)
	}
}

func TestAForgedTimeHidesNoChange(t *testing.T) {
	f := newFixture(t, "mkdir x y; echo 1 > a; echo 1 > x/f; echo 2 > y/f; touch -r x/f y/f").open()
	f.session("cp -p a ../stamp; echo 2 > a; touch -r ../stamp a; mv x t; mv y x; mv t y")
	f.expect("m a", "m x/f", "m y/f")
}

func TestANewerFormatIsRefused(t *testing.T) {
	f := newFixture(t, "").open()
	must(t, os.WriteFile(filepath.Join(f.Dir, stateFile), []byte("sandbox workspace 2\n"), 0o600))
	if _, err := Load(f.Dir); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Fatal(err)
	}
}

func TestTheBaselineKeepsFilesOfEverySize(t *testing.T) {
	f := newFixture(t, `for n in 0 1 4096 200001 200002 200003 200004 200005 200006 262143 262144 900000; do head -c $n /dev/urandom > $n; done
		truncate -s 1M hole tail; echo end >> hole`).open()
	f.session("rm *")
	_, err := f.Revert(t.Context())
	must(t, err)
	f.session(`for f in "../../../../my project"/*; do cmp "$f" "${f##*/}"; done`)
}
