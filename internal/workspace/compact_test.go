package workspace

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func (f *fixture) contentSize() int64 {
	f.t.Helper()
	info, err := os.Stat(f.Dir + "/" + contentFile)
	must(f.t, err)
	return info.Size()
}

func TestContentThatIsNoLongerNeededIsFreed(t *testing.T) {
	const rewrite = "head -c 2000000 /dev/urandom > big"
	f := newFixture(t, "echo 0 > a;"+rewrite).open()
	f.prompt("echo 1 > a")
	f.prompt("echo 2 > a")
	earlier := f.snapshot()
	for range 8 {
		f.user(rewrite)
		f.open()
	}
	same(t, f.contentSize() < 2_100_000, true)
	same(t, strings.HasSuffix(patchOf(t, earlier), "-0\n+2\n"), true)

	f.prompt("rm big")
	f.travels(f.Undo, "a big")
	f.travels(f.Undo, "m a")
	same(t, f.session(`cat a; cmp big "`+f.Root+`/big"`), "1\n")
}

func TestFreeingThatFailsAtAnyWriteLosesNothing(t *testing.T) {
	skipIfShort(t, everyWrite)
	f := newFixture(t, "echo 0 > z")
	for _, how := range []failure{crash, fullDisk} {
		for good, failed := 0, true; failed; good++ {
			f.user("head -c 1200000 /dev/urandom > big")
			s := f.another(fmt.Sprint(how, good)).open()
			s.prompt("echo 1 > z")
			s.prompt("echo 2 > z")
			f.user("echo small > big")
			failed = s.failing(how, good, func() { _, _ = s.FlowIn(t.Context()) })
			s.travels(s.Undo, "m z")
			same(t, strings.HasSuffix(patchOf(t, s.expect("m z")), "-0\n+1\n"), true)
			same(t, failed || s.contentSize() < 100, true)
			must(t, s.Discard())
			s.Close()
		}
	}
}
