package guestbin

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

func sources(word string) fstest.MapFS {
	return fstest.MapFS{
		"go.mod":                    {Data: []byte("module guest\ngo 1.24\n")},
		"cmd/sandbox-guest/main.go": {Data: []byte(`package main; func main() { print("` + word + `") }`)},
	}
}

func request(t *testing.T) (Request, *bytes.Buffer) {
	var progress bytes.Buffer
	return Request{Cache: t.TempDir(), Arch: runtime.GOARCH, Hostile: []string{dirs.Resolve(t.TempDir())}, Progress: &progress}, &progress
}

func mustCompile(t *testing.T, r Request, word string) string {
	t.Helper()
	path, err := r.compile(t.Context(), sources(word))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTwentyAtOnceCompileOnce(t *testing.T) {
	r, progress := request(t)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			path, err := r.compile(t.Context(), sources("one"))
			if err != nil {
				t.Error(err)
				return
			}
			program, err := elf.Open(path)
			if err != nil {
				t.Error(err)
				return
			}
			program.Close()
		})
	}
	group.Wait()
	if n := strings.Count(progress.String(), "Compiling"); n != 1 {
		t.Errorf("compiled %d times", n)
	}
	if mustCompile(t, r, "one") == mustCompile(t, r, "two") {
		t.Error("other sources got the same guest")
	}
}

func TestTheWorkspaceCannotInfluenceTheCompiler(t *testing.T) {
	r, _ := request(t)
	workspace := r.Hostile[0]
	canary := filepath.Join(workspace, "ran")
	trap := filepath.Join(workspace, "go")
	for name, content := range map[string]string{
		trap: "#!/bin/sh\n: >" + canary + "\nexit 1\n", workspace + "/go.work": "broken", workspace + "/env": "GOEXPERIMENT=broken\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(workspace)
	t.Setenv("PATH", workspace+":.:"+os.Getenv("PATH"))
	t.Setenv("GOFLAGS", "-toolexec="+trap)
	t.Setenv("GOWORK", workspace+"/go.work")
	t.Setenv("GOENV", workspace+"/env")
	t.Setenv("GOCACHE", workspace+"/cache")
	t.Setenv("GOCACHEPROG", trap)
	mustCompile(t, r, "one")
	if entries, _ := os.ReadDir(workspace); len(entries) != 3 {
		t.Errorf("the workspace holds %v", entries)
	}

	// A process distrusts a folder for as long as it runs, so the same trap is set in another.
	elsewhere := t.TempDir()
	if err := os.Link(trap, filepath.Join(elsewhere, "go")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", elsewhere+":"+os.Getenv("PATH"))
	if _, err := r.compile(t.Context(), sources("two")); err == nil {
		t.Error("the trap does not work")
	}
	if _, err := os.Stat(canary); err != nil {
		t.Errorf("without the guard: %v", err)
	}
}

func TestAWorkspaceThatHoldsGoIsRefused(t *testing.T) {
	r, _ := request(t)
	t.Setenv("HOME", r.Hostile[0])
	_, err := r.compile(t.Context(), sources("one"))
	if _, hint := fault.Describe(err); !strings.Contains(hint, "another folder") {
		t.Errorf("got %v, %q", err, hint)
	}
}

func TestADamagedCopyIsReplaced(t *testing.T) {
	r, _ := request(t)
	extract := func(original string) string {
		f, err := os.Open(original)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		path, err := r.extract(t.Context(), f)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := os.ReadFile(original)
		got, _ := os.ReadFile(path)
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o555 || !bytes.Equal(got, want) {
			t.Fatalf("the copy differs, or is writable: %v, %v", info, err)
		}
		return path
	}
	one := mustCompile(t, r, "one")
	path := extract(one)
	if os.Chmod(path, 0o755) != nil || os.Truncate(path, 10) != nil || os.Chmod(path, 0o555) != nil {
		t.Fatal("cannot damage the copy")
	}
	if extract(one) != path || extract(mustCompile(t, r, "two")) == path {
		t.Error("the path does not follow the content")
	}
}
