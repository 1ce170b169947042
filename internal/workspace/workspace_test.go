package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
