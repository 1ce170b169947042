package workspace

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestMergeJoinsEditsToDifferentPartsOfAFile(t *testing.T) {
	f := newFixture(t, `seq 20 > a; seq 20 | sed 's/$/\r/' > crlf; seq 20 > mode`).open()
	f.session("sed -i s/^12/session/ a crlf mode")
	f.user("sed -i s/^18/user/ a crlf; chmod +x mode")

	_, err := f.apply(ApplyOptions{})
	refused(t, err, ErrConflict)
	_, hint := fault.Describe(err)
	same(t, strings.Contains(hint, "--merge"), true)

	applied, err := f.apply(ApplyOptions{Merge: true})
	must(t, err)
	same(t, applied.Files[0].Merged(), true)
	same(t, f.user("grep -h '[a-z]' a crlf mode; test -x mode"), "session\nuser\nsession\r\nuser\r\nsession\n")
	f.expect()
	f.open().expect()
	same(t, contents(t, f.private()), contents(t, f.Root))
}

func TestMergeLeavesATrueConflictUnwritten(t *testing.T) {
	for name, c := range map[string]struct{ session, user string }{
		"the same line":   {"sed -i s/^2$/session/ a", "sed -i s/^2$/user/ a"},
		"binary":          {`printf '\0' >> a`, "sed -i s/^2$/user/ a"},
		"user deleted":    {"echo s >> a", "rm a"},
		"session deleted": {"rm a", "echo u >> a"},
		"now a folder":    {"rm a; mkdir a; touch a/b", "echo u >> a"},
		"now a link":      {"echo s >> a", "mv a b; ln -s b a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "seq 20 > a; echo 1 > other").open()
			f.session("echo 2 > other;" + c.session)
			f.user(c.user)
			want := contents(t, f.Root)
			want["other"] = "2\n"
			applied, err := f.apply(ApplyOptions{Merge: true, AllowRisky: true})
			refused(t, err, ErrConflict)
			same(t, describe(applied.Files), []string{"m other"})
			same(t, contents(t, f.Root), want)
			same(t, f.snapshot().Files[0].Path, "a")
		})
	}
}

func TestAMergeThatFailsAtAnyWriteCanBeRunAgain(t *testing.T) {
	skipIfShort(t, everyWrite)
	first := newFixture(t, "")
	for good, failed := 0, true; failed; good++ {
		f := first.another(strconv.Itoa(good))
		f.user("seq 20 > a")
		f.open().session("sed -i s/^2$/session/ a")
		f.user("sed -i s/^18$/user/ a")
		changes := f.snapshot()
		failed = f.failing(crash, good, func() { _, _ = f.Apply(t.Context(), changes, ApplyOptions{Merge: true}) })
		_, err := f.apply(ApplyOptions{Merge: true})
		must(t, err)
		same(t, f.user("ls -A; grep '[a-z]' a"), "a\nsession\nuser\n")
		f.expect()
	}
}

func TestOfTwoAppliesAtOnceOneMeetsAConflict(t *testing.T) {
	first := newFixture(t, "echo 1 > a").open()
	second := first.another("2").open()
	first.session("echo first > a")
	second.session("echo second > a")
	changes := second.snapshot()

	// The second apply begins after the first has looked for conflicts, and before it has written.
	var once sync.Once
	var meanwhile error
	remove := failpoint.Inject(first.Root, func(_ failpoint.Kind, path string) error {
		if strings.Contains(path, tempPrefix+nameFor(first.Dir)) {
			once.Do(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				defer cancel()
				_, meanwhile = second.Apply(ctx, changes, ApplyOptions{})
			})
		}
		return nil
	})
	first.applyAll()
	remove()
	refused(t, meanwhile, context.DeadlineExceeded)
	_, err := second.apply(ApplyOptions{})
	refused(t, err, ErrConflict)
	same(t, first.user("cat a"), "first\n")
}

func TestApplyKeepsOwnerGroupAndACL(t *testing.T) {
	machine.NeedRoot(t, "files of a second user")
	f := newFixture(t, "echo 1 | tee shared plain; chown 1234:5678 shared")
	// Linux's encoding of user::rw-, user:4321:rw-, group::r--, mask::rw-, other::---.
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xe1\x10\x00\x00" +
		"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	if err := unix.Setxattr(f.Root+"/shared", accessACL, []byte(acl), 0); err != nil {
		machine.Lacks(t, "a file system with ACLs")
	}
	must(t, unix.Setxattr(f.Root, "system.posix_acl_default", []byte(acl), 0))
	f.open().session("echo 2 | tee shared plain")
	f.applyAll()

	same(t, f.user("stat -c '%u:%g %a' shared; cat shared"), "1234:5678 660\n2\n")
	value := make([]byte, 100)
	n, err := unix.Getxattr(f.Root+"/shared", accessACL, value)
	must(t, err)
	same(t, string(value[:n]), acl)
	_, err = unix.Getxattr(f.Root+"/plain", accessACL, value)
	same(t, errors.Is(err, unix.ENODATA), true)
}
