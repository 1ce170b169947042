package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Examples(m) }

// standInGo spares each test the compiling of a guest that never runs.
const standInGo = `#!/bin/sh
while [ $# -gt 1 ] && [ "$1" != -o ]; do shift; done
[ "$1" = -o ] && echo guest >"$2"
`

// world is a user with a project and a stand-in engine.
type world struct {
	*harness.User
	engine *standInEngine

	mu       sync.Mutex
	warnings []string
}

// newWorld also checks, when the test ends, that no container is left running.
func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{User: harness.New(t), engine: &standInEngine{}}
	w.Write("README.md", "A small project.\n")
	bin := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(bin, "go"), []byte(standInGo), 0o755))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("HOME", w.Home)
	t.Cleanup(func() {
		for _, c := range w.engine.all() {
			wait.Until(t, c.id+" has ended", func() bool { return c.guest.Err() != nil })
		}
	})
	return w
}

func (w *world) config(profile, resume string) Config {
	options := Options{Workspace: w.Workspace, Profile: profile, Image: "localhost/stand-in", Resume: resume, Events: w.noteWarning}
	return Config{Options: options, Kind: session.KindLibrary}
}

func (w *world) noteWarning(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if text, isWarning := e.Warning(); isWarning {
		w.warnings = append(w.warnings, text)
	}
}

func (w *world) warned(of string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Contains(strings.Join(w.warnings, "\n"), of)
}

// launch returns a session that is closed with the test at the latest.
func (w *world) launch(cfg Config) (*Session, error) {
	plan, err := NewPlan(cfg)
	if err != nil {
		return nil, err
	}
	plan.engine = w.engine
	s, err := Launch(w.T.Context(), plan)
	if err == nil {
		w.T.Cleanup(func() { w.close(s) })
	}
	return s, err
}

// start returns a session whose container answers. An empty resume begins a new one.
func (w *world) start(profile, resume string) *Session {
	w.T.Helper()
	s, err := w.launch(w.config(profile, resume))
	must.Succeed(w.T, err)
	_, err = s.Ready(w.T.Context())
	must.Succeed(w.T, err)
	return s
}

func (w *world) close(s *Session) {
	w.T.Helper()
	must.Succeed(w.T, (&Sandbox{session: s}).close(context.Background(), nil))
}

func (w *world) switchTo(s *Session, profile string) error {
	w.T.Helper()
	resolved, err := policy.Resolve(w.config(profile, "").Flags())
	must.Succeed(w.T, err)
	return s.Switch(w.T.Context(), resolved)
}

// answersFrom checks that a call reaches the container with this id.
func (w *world) answersFrom(s *Session, id string) {
	w.T.Helper()
	result, err := s.Call(w.T.Context(), tools.ReadFile{Path: "README.md"})
	must.Succeed(w.T, err)
	if !strings.HasSuffix(result.Output, id) {
		w.T.Errorf("the answer is %+v, want one from %s", result, id)
	}
}

// leaveNote writes a file, as the latest container would, in the folder that it has at target.
func (w *world) leaveNote(target string) {
	w.T.Helper()
	must.Succeed(w.T, os.WriteFile(filepath.Join(w.engine.last().mount(target).Source, "note"), []byte("kept\n"), 0o644))
}

// seesNote reports whether the latest container has that file.
func (w *world) seesNote(target string) bool {
	_, err := os.Stat(filepath.Join(w.engine.last().mount(target).Source, "note"))
	return err == nil
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wraps(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}
