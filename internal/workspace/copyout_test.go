package workspace

import (
	"testing"
)

func TestCopyOutBringsIgnoredOutputAndOverwritesNothing(t *testing.T) {
	f := newFixture(t, "echo dist > .gitignore; mkdir ../out").open()
	f.session("mkdir -p dist/js dist/.git; echo 1 | tee dist/index dist/js/app dist/.git/config; chmod +x dist/js/app; ln -s js/app dist/l; mkfifo dist/fifo")
	out := f.Dirs.Home + "/out"

	done, err := f.CopyOut(t.Context(), "dist", out, ApplyOptions{})
	must(t, err)
	same(t, contents(t, out), map[string]string{"dist/index": "1\n", "dist/js/app": "x 1\n", "dist/l": "-> js/app"})
	same(t, withheld(&Changes{Withheld: done.Withheld}), []string{"dist/.git", "dist/fifo"})

	_, err = f.CopyOut(t.Context(), "dist/index", out+"/renamed", ApplyOptions{})
	must(t, err)
	f.session("echo 2 | tee dist/index dist/new")
	for source, dest := range map[string]string{"dist": out, "dist/index": out + "/renamed"} {
		_, err = f.CopyOut(t.Context(), source, dest, ApplyOptions{})
		refused(t, err, errExists)
	}
	same(t, f.user("cd ../out; test ! -e dist/new; cat dist/index renamed"), "1\n1\n")
}

func TestCopyOutFollowsNoLink(t *testing.T) {
	f := newFixture(t, "mkdir ../private ../out; echo canary > ../private/key; mkdir ../out/d; ln -s ../../private ../out/d/sub").open()
	f.session("ln -s '" + f.Dirs.Home + "/private' way; mkdir -p d/sub; touch d/sub/new")
	_, err := f.CopyOut(t.Context(), "way/key", f.Dirs.Home+"/out", ApplyOptions{AllowRisky: true})
	same(t, err != nil, true)
	_, err = f.CopyOut(t.Context(), "d", f.Dirs.Home+"/out", ApplyOptions{AllowRisky: true})
	refused(t, err, errExists)
	f.user("test ! -e ../out/key; test ! -e ../private/new")
}

func TestCopyOutNeedsApprovalForRiskyFiles(t *testing.T) {
	for name, c := range map[string]struct{ script, source, dest string }{
		"a risky name":             {"mkdir d; touch d/.envrc", "d", "out"},
		"a risky destination":      {"touch f", "f", ".envrc"},
		"a protected destination":  {"mkdir d; touch d/f", "d", "my project/deploy"},
		"a link out of the folder": {"mkdir d; ln -s ../notes d/l", "d", "out"},
		"a link alone":             {"ln -s notes l", "l", "out"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "").open()
			f.session(c.script)
			dest := f.Dirs.Home + "/" + c.dest
			_, err := f.CopyOut(t.Context(), c.source, dest, ApplyOptions{})
			refused(t, err, errRiskyCopy)
			done, err := f.CopyOut(t.Context(), c.source, dest, ApplyOptions{AllowRisky: true})
			must(t, err)
			same(t, len(done.Files), 1)
		})
	}
}
