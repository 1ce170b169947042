package workspace

import (
	"context"
	"testing"
)

func placePaths(places []Place) (paths []string) {
	for _, place := range places {
		paths = append(paths, place.Path)
	}
	return paths
}

// This is how a project with Yarn 2 or later ignores its packages.
func TestAPlaceMayLieInAFolderThatTheUserLacks(t *testing.T) {
	f := newFixture(t, `printf '.yarn/*\n!.yarn/patches\n' > .gitignore`).open()
	f.session("mkdir -p .yarn/unplugged .yarn/patches; touch .yarn/unplugged/addon .yarn/patches/fix")
	made, err := f.MadePlaces(context.Background())
	must(t, err)
	same(t, placePaths(made), []string{".yarn/unplugged"})

	next := f.another("2")
	next.Config.Places = placePaths(made)
	given, err := next.open().Workspace.Places(next.Config.Places)
	must(t, err)
	same(t, placePaths(given), []string{".yarn/unplugged"})
	next.session("mkdir .yarn/unplugged; touch .yarn/unplugged/addon")
	changes := next.snapshot()
	same(t, len(changes.Files)+changes.Ignored, 0)
}

func TestWhatIsNoLongerIgnoredOrHasNoRoomIsNoPlace(t *testing.T) {
	f := newFixture(t, "mkdir web; echo /out > web/.gitignore; touch file; ln -s web link")
	f.Config.Places = []string{"dist", "gone/out", "web/out", "file/node_modules", "link/node_modules"}
	given, err := f.open().Workspace.Places(f.Config.Places)
	must(t, err)
	same(t, placePaths(given), []string{"web/out"})
	f.session("test ! -e gone")
}

func TestThePlaceThatARuleNoLongerIgnoresHasPendingFiles(t *testing.T) {
	f := newFixture(t, "echo /out > .gitignore")
	f.Config.Places = []string{"out"}
	f.open().session("mkdir -p out/deep; echo 1 > out/deep/f")
	f.expect()
	f.user("rm .gitignore")
	f.open().expect("a out/deep/f")
}

func TestAMoveIntoAPlaceIsHeldBack(t *testing.T) {
	f := newFixture(t, `printf "/out\n*.log" > .gitignore; echo only copy > a`)
	f.Config.Places = []string{"out"}
	f.open().session("mkdir out; mv a out; touch run.log")
	same(t, len(f.expect().Withheld), 1)
}
