//go:build linux

package files

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestReplace(t *testing.T) {
	for _, c := range []struct{ file, old, with, want string }{
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"},
		{"caf\xe9\nn=1\n", "n=1", "n=2", "caf\xe9\nn=2\n"},
		{"caf\xe9\n", "café", "thé", "th\xe9\n"},
		{"\xef\xbb\xbfa\n", "a", "é", "\xef\xbb\xbfé\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "a", "😀", "\xfe\xff\xd8\x3d\xde\x00"},
		{"déjà \xff a", "déjà", "日本", "日本 \xff a"},
		{"a", "a", "$1 $& \\1", "$1 $& \\1"},
		{"a\nb\n", "a\n", "", "b\n"},
		{"", "", "first", "first"},
	} {
		w := workspace(t, map[string]string{"a b, é:": c.file})
		output(t, w, tools.Replace{Path: "a b, é:", OldString: c.old, NewString: c.with}, "at line")
		if got := content(t, w, "a b, é:"); got != c.want {
			t.Errorf("%q with %q for %q: got %q, want %q", c.file, c.with, c.old, got, c.want)
		}
	}
}

func TestRefusedReplaceChangesNothing(t *testing.T) {
	for _, c := range []struct{ file, old, with, want string }{
		{"caf\xe9\n", "caf", "€", "not UTF-8; give its encoding"},
		{"x\ny\nx\n", "x", "z", "2 times, on lines 1, 3"},
		{"aaa", "aa", "b", "2 times, on line 1"},
		{strings.Repeat("a\n", 100), "a", "b", "more than 20 times"},
		{"a", "b", "c", "was not found"},
		{"a", "a", "a", "nothing to change"},
		{"a\n", "a\n", "a\r\n", "keeps a file's line endings"},
		{"a", "", "b", "old_string is empty"},
		{"a\x00", "a", "b", "binary"},
		{"\xff\xfea\x00\x00\xd8", "a", "b", "damaged, or its encoding is not utf-16le"},
		{"a" + strings.Repeat("b", maxChange), "a", "c", "too large to show"},
	} {
		w := workspace(t, map[string]string{"f": c.file})
		fails(t, w, tools.Replace{Path: "f", OldString: c.old, NewString: c.with}, c.want)
		if content(t, w, "f") != c.file {
			t.Errorf("%.20q was changed", c.file)
		}
	}
	fails(t, workspace(t, nil), tools.Replace{Path: "f", OldString: "a"}, "create it with write_file")
}

func TestOnlyAMissComesWithAnExcerpt(t *testing.T) {
	filler := strings.Repeat("nothing to see here\n", 20_000)
	w := workspace(t, map[string]string{"f": filler + "total := price * quantity\n" + filler})
	plan := w.Plan(tools.Replace{Path: "f", OldString: "total = price*quantity"})
	if !strings.Contains(plan.Excerpt, "total := price") || len(plan.Excerpt) > 32<<10 || plan.Hash != "" {
		t.Errorf("%s: excerpt of %d bytes", plan.Error, len(plan.Excerpt))
	}
	if plan := w.Plan(tools.Replace{Path: "f", OldString: "nothing"}); plan.Error == "" || plan.Excerpt != "" {
		t.Errorf("several matches: error %q, excerpt %.40q", plan.Error, plan.Excerpt)
	}
}

func TestEditIsAtomicAndKeepsModeAndSymlink(t *testing.T) {
	w := workspace(t, map[string]string{"bin/run": "#!/bin/sh\nold", "link": "-> bin/run"})
	must.Succeed(t, os.Chmod(w.workspace+"/bin/run", 0o751))
	reader, err := os.Open(w.workspace + "/bin/run")
	must.Succeed(t, err)
	defer reader.Close()

	args := tools.Replace{Path: "link", OldString: "old", NewString: "new"}
	if plan := w.Plan(args); plan.Path != w.workspace+"/bin/run" || content(t, w, "link") != "#!/bin/sh\nold" {
		t.Fatalf("%+v", plan)
	}
	output(t, w, args)
	info, err := os.Stat(w.workspace + "/bin/run")
	must.Succeed(t, err)
	if seen, _ := io.ReadAll(reader); string(seen) != "#!/bin/sh\nold" || info.Mode() != 0o751 || content(t, w, "bin/run") != "#!/bin/sh\nnew" {
		t.Errorf("an earlier reader saw %q; mode %v; content %q", seen, info.Mode(), content(t, w, "bin/run"))
	}
	exactly(t, w, tools.ListDirectory{Path: "."}, "bin/\nlink -> bin/run\n")
	exactly(t, w, tools.ListDirectory{Path: "bin"}, "run (13 bytes)\n")
}

func TestWriteFile(t *testing.T) {
	w := workspace(t, nil)
	args := tools.WriteFile{Path: "a b/é/f", NewContent: "x\r\n"}
	if plan := w.Plan(args); plan.Diff != "--- /dev/null\n+++ b/a b/é/f\n@@ -0,0 +1 @@\n+x\r\n" {
		t.Errorf("%+q", plan)
	}
	output(t, w, tools.ListDirectory{Path: "."}, "is empty")
	output(t, w, args, "Created a b/é/f")
	fails(t, w, tools.WriteFile{Path: "a b/é/f", NewContent: "y"}, "change it with replace")
	output(t, w, tools.WriteFile{Path: "a b/é/empty"})
	exactly(t, w, tools.ListDirectory{Path: "a b/é"}, "empty (0 bytes)\nf (3 bytes)\n")
	fails(t, w, tools.WriteFile{Path: "a b"}, "is a folder")
	fails(t, w, tools.WriteFile{Path: "new/"}, "names a folder")
	fails(t, w, tools.WriteFile{Path: "a b/é/f/g"}, "not a folder")
}

func TestChangeAfterThePlanStopsTheWrite(t *testing.T) {
	w := workspace(t, map[string]string{"edited": "a\n", "one": "a\n", "two": "a\n", "link": "-> one"})
	for _, c := range []struct {
		args            tools.Args
		file, meanwhile string
		want            string
	}{
		{tools.Replace{Path: "edited", OldString: "a", NewString: "b"}, "edited", "a\nuser\n", "a\nuser\n"},
		{tools.WriteFile{Path: "new", NewContent: "b"}, "new", "user", "user"},
		{tools.Replace{Path: "link", OldString: "a", NewString: "b"}, "link", "-> two", "a\n"},
	} {
		plan := w.Plan(c.args)
		must.Succeed(t, os.RemoveAll(w.workspace+"/"+c.file))
		put(t, w, c.file, c.meanwhile)
		if r := w.Commit(c.args, plan.Hash); !strings.Contains(r.Error, "changed after the diff") || content(t, w, c.file) != c.want {
			t.Errorf("%s: %+v", c.file, r)
		}
	}
}

func TestDiffIsWhatGitWouldApply(t *testing.T) {
	lines := func(from, to int) (text string) {
		for i := from; i <= to; i++ {
			text += fmt.Sprintf("<%d>\n", i)
		}
		return text
	}
	file := lines(1, 60) + "end"
	for _, c := range []struct{ old, with string }{
		{"<1>\n", ""},
		{"<2>", "two"},
		{"<30>\n", "<30>\n<30>\n"},
		{"end", "end\n"},
		{"<60>\n", ""},
		{file, ""},
		{lines(10, 50), "x\ny\n" + lines(10, 15) + "z\n" + lines(17, 35) + lines(38, 50) + "w\n"},
	} {
		w := workspace(t, map[string]string{"f": file})
		plan := w.Plan(tools.Replace{Path: "f", OldString: c.old, NewString: c.with})
		git := exec.Command("git", "apply", "-v")
		git.Dir, git.Stdin = w.workspace, strings.NewReader(plan.Diff)
		out, err := git.CombinedOutput()
		if err != nil || strings.Contains(string(out), "offset") || content(t, w, "f") != strings.Replace(file, c.old, c.with, 1) {
			t.Errorf("%v: %s%s\n%s", err, out, plan.Error, plan.Diff)
		}
	}
}

// TestMounts runs itself again in namespaces of its own, where it can make the mounts that a container has.
func TestMounts(t *testing.T) {
	const inside = "FILES_TEST_IN_NAMESPACE"
	if os.Getenv(inside) == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestMounts$")
		child.Env = append(os.Environ(), inside+"=1")
		child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if os.Getuid() != 0 {
			child.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
			child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
			child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
		}
		out, err := child.CombinedOutput()
		if child.ProcessState == nil {
			machine.Lacks(t, "a mount namespace")
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	w := workspace(t, nil)
	must.Succeed(t, unix.Mount("tmpfs", w.workspace, "tmpfs", 0, "size=64k"))
	t.Cleanup(func() { must.Succeed(t, unix.Unmount(w.workspace, unix.MNT_DETACH)) })
	for _, name := range []string{"plain", "source", "mounted", "hooks/x"} {
		put(t, w, name, "a long line")
	}
	must.Succeed(t, unix.Mount(w.workspace+"/source", w.workspace+"/mounted", "", unix.MS_BIND, ""))
	must.Succeed(t, unix.Mount(w.workspace+"/hooks", w.workspace+"/hooks", "", unix.MS_BIND, ""))
	must.Succeed(t, unix.Mount("", w.workspace+"/hooks", "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))

	output(t, w, tools.Replace{Path: "mounted", OldString: "long "})
	exactly(t, w, tools.ReadFile{Path: "source"}, "a line")
	fails(t, w, tools.Replace{Path: "hooks/x", OldString: "long "}, "is protected")
	fails(t, w, tools.WriteFile{Path: "hooks/new/x"}, "is protected")
	fails(t, w, tools.Replace{Path: "plain", OldString: "long", NewString: strings.Repeat("x", 100_000)}, "the disk is full")
	exactly(t, w, tools.ListDirectory{Path: "."}, "hooks/\nmounted (6 bytes)\nplain (11 bytes)\nsource (6 bytes)\n")

	must.Succeed(t, unix.Mount("", w.workspace, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	fails(t, w, tools.Replace{Path: "plain", OldString: "long "}, "workspace is read-only")
	fails(t, w, tools.WriteFile{Path: "new"}, "workspace is read-only")
	fails(t, workspace(t, nil), tools.WriteFile{Path: w.workspace + "/new"}, "outside the workspace")
}
