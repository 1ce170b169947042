//go:build linux

package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

// workspace makes a workspace, with an awkward name, that holds these files. Content "-> TARGET" makes a symlink.
func workspace(t *testing.T, files map[string]string, hidden ...string) *Tools {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my café, v1:[a]{b}")
	must.Succeed(t, os.Mkdir(dir, 0o755))
	w := New(dir, hidden)
	for name, content := range files {
		put(t, w, name, content)
	}
	return w
}

func put(t *testing.T, w *Tools, name, content string) {
	t.Helper()
	p := filepath.Join(w.workspace, name)
	must.Succeed(t, os.MkdirAll(filepath.Dir(p), 0o755))
	if target, ok := strings.CutPrefix(content, "-> "); ok {
		must.Succeed(t, os.Symlink(target, p))
	} else {
		must.Succeed(t, os.WriteFile(p, []byte(content), 0o644))
	}
}

func content(t *testing.T, w *Tools, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(w.workspace, name))
	must.Succeed(t, err)
	return string(data)
}

// run calls any file tool, approving an edit, and checks the bound on the result.
func run(t *testing.T, w *Tools, args tools.Args) tools.Result {
	t.Helper()
	switch args.(type) {
	case tools.WriteFile, tools.Replace:
		plan := w.Plan(args)
		if plan.Error != "" {
			return tools.Result{Error: plan.Error}
		}
		return w.Commit(args, plan.Hash)
	}
	r := w.Call(t.Context(), args, 0)
	if size := len(r.Output) + len(r.Error); size > maxText+25_000 {
		t.Errorf("%s gave %d bytes", args.ToolName(), size)
	}
	return r
}

func output(t *testing.T, w *Tools, args tools.Args, parts ...string) string {
	t.Helper()
	r := run(t, w, args)
	if r.Error != "" {
		t.Fatalf("%s %s: %s", args.ToolName(), args.Subject(), r.Error)
	}
	for _, part := range parts {
		if !strings.Contains(r.Output, part) {
			t.Errorf("%s %s: no %q in ...%s", args.ToolName(), args.Subject(), part, r.Output[max(0, len(r.Output)-1000):])
		}
	}
	return r.Output
}

func exactly(t *testing.T, w *Tools, args tools.Args, want string) {
	t.Helper()
	if got := output(t, w, args); got != want {
		t.Errorf("%+v:\n got %.1000q\nwant %.1000q", args, got, want)
	}
}

func fails(t *testing.T, w *Tools, args tools.Args, want string) {
	t.Helper()
	if r := run(t, w, args); !strings.Contains(r.Error, want) || r.Output != "" {
		t.Errorf("%s %.100s: got output %.200q and error %q, want the error %q", args.ToolName(), args.Subject(), r.Output, r.Error, want)
	}
}
