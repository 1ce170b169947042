package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

var errEngineAway = errors.New("the engine is away")

func TestASessionStartsAnswersAndCloses(t *testing.T) {
	w := newWorld(t)
	s := w.start("untrusted", "")
	w.answersFrom(s, "container-1")
	equal(t, "status while open", w.Session().Status, session.Running)

	w.close(s)
	w.close(s)
	equal(t, "status once closed", w.Session().Status, session.Done)
	_, err := s.Ready(t.Context())
	wraps(t, err, ErrClosed)
	wraps(t, w.switchTo(s, "readonly"), ErrClosed)
	equal(t, "containers started", len(w.engine.all()), 1)
}

func TestAFailedLaunchLeavesNoSession(t *testing.T) {
	w := newWorld(t)
	cfg := w.config("untrusted", "")
	cfg.Publish = []string{"no port"}
	if _, err := w.launch(cfg); err == nil {
		t.Fatal("the launch succeeded")
	}
	sessions, err := List(w.Workspace)
	must.Succeed(t, err)
	equal(t, "sessions", len(sessions), 0)
}

func TestAFailedLaunchKeepsAResumedSession(t *testing.T) {
	w := newWorld(t)
	first := w.start("untrusted", "")
	w.leaveNote(w.Workspace)
	w.close(first)

	cfg := w.config("", "latest")
	cfg.Publish = []string{"no port"}
	if _, err := w.launch(cfg); err == nil {
		t.Fatal("the launch succeeded")
	}
	resumed := w.start("", "latest")
	equal(t, "id", resumed.Status().ID, first.Status().ID)
	equal(t, "the change is kept", w.seesNote(w.Workspace), true)
}

func TestAFailedStartIsReportedOnceAndThenTriedAgain(t *testing.T) {
	w := newWorld(t)
	w.engine.failNextStart(errEngineAway)
	s, err := w.launch(w.config("untrusted", ""))
	must.Succeed(t, err)
	// A caller that comes while the start still runs is told too, but does not count as having heard.
	_, c := s.current()
	<-c.started

	_, err = s.Ready(t.Context())
	wraps(t, err, errEngineAway)
	kind, hint := KindOf(err)
	equal(t, "kind", kind, StartFailed)
	equal(t, "there is a hint", hint != "", true)
	w.answersFrom(s, "container-1")
}

func TestAContainerThatDoesNotSeeTheWorkspaceIsRefused(t *testing.T) {
	w := newWorld(t)
	w.engine.blind = true
	s, err := w.launch(w.config("untrusted", ""))
	must.Succeed(t, err)
	if _, err = s.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "does not see") {
		t.Errorf("got the error %v", err)
	}
}

func TestAContainerThatDiesInACallIsReplaced(t *testing.T) {
	w := newWorld(t)
	s := w.start("untrusted", "")
	w.leaveNote(w.Workspace)
	w.leaveNote(wire.HomePath)
	w.leaveNote("/tmp")

	_, err := s.Call(t.Context(), tools.RunShellCommand{Command: fatalCommand})
	wraps(t, err, ErrLost)
	w.answersFrom(s, "container-2")
	equal(t, "the change is kept", w.seesNote(w.Workspace), true)
	equal(t, "the home folder is kept", w.seesNote(wire.HomePath), true)
	equal(t, "/tmp is kept", w.seesNote("/tmp"), false)
	equal(t, "the user is warned", w.warned("starting a new one"), true)
	equal(t, "the model is told", strings.Contains(strings.Join(s.Notes(), "\n"), "The container ended"), true)
}

func TestManyCallersShareOneReplacement(t *testing.T) {
	w := newWorld(t)
	s := w.start("untrusted", "")
	_, c := s.current()
	w.engine.last().kill()
	wait.Until(t, "the host notices", func() bool { return !c.alive() })

	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := s.Ready(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	equal(t, "containers started", len(w.engine.all()), 2)
}

func TestResumeBringsBackTheProfileAndRefusesAnOpenSession(t *testing.T) {
	w := newWorld(t)
	first := w.start("readonly", "")
	_, err := w.launch(w.config("", first.Status().ID))
	wraps(t, err, session.ErrInUse)

	w.close(first)
	equal(t, "profile", w.start("", first.Status().ID).Policy().Profile.Name, "readonly")
}

func TestOnlyALooserProfileEmptiesTheHomeFolder(t *testing.T) {
	for _, test := range []struct {
		name, from, to string
		kept           bool
	}{
		{"tighter", "untrusted", "readonly", true},
		{"looser", "readonly", "untrusted", false},
	} {
		t.Run("switch to "+test.name, func(t *testing.T) {
			w := newWorld(t)
			s := w.start(test.from, "")
			w.leaveNote(wire.HomePath)
			must.Succeed(t, w.switchTo(s, test.to))
			equal(t, "the home folder is kept", w.seesNote(wire.HomePath), test.kept)
		})
		t.Run("resume as "+test.name, func(t *testing.T) {
			w := newWorld(t)
			s := w.start(test.from, "")
			w.leaveNote(wire.HomePath)
			w.close(s)
			w.start(test.to, "latest")
			equal(t, "the home folder is kept", w.seesNote(wire.HomePath), test.kept)
			equal(t, "the user is warned", w.warned("home folder was emptied"), !test.kept)
		})
	}
}

func TestASwitchReplacesTheContainerAndKeepsTheChanges(t *testing.T) {
	w := newWorld(t)
	s := w.start("untrusted", "")
	old := w.engine.last()
	equal(t, "writable before", old.mount(w.Workspace).Writable, true)
	w.leaveNote(w.Workspace)
	must.Succeed(t, s.Grant("granted.invalid"))

	must.Succeed(t, w.switchTo(s, "readonly"))
	equal(t, "the old container has ended", old.guest.Err() != nil, true)
	w.answersFrom(s, "container-2")
	equal(t, "writable after", w.engine.last().mount(w.Workspace).Writable, false)
	equal(t, "recorded profile", w.Session().Profile.Name, "readonly")
	equal(t, "grants under the tighter profile", len(s.Status().Grants), 0)
	equal(t, "the change is kept", w.seesNote(w.Workspace), true)
	equal(t, "the change reached the folder", w.Exists("note"), false)
}

func TestAfterAFailedSwitchTheOldProfileHolds(t *testing.T) {
	w := newWorld(t)
	s := w.start("readonly", "")
	w.leaveNote(wire.HomePath)
	w.engine.failNextStart(errEngineAway)

	wraps(t, w.switchTo(s, "untrusted"), errEngineAway)
	w.answersFrom(s, "container-2")
	equal(t, "profile", s.Policy().Profile.Name, "readonly")
	equal(t, "recorded profile", w.Session().Profile.Name, "readonly")
	equal(t, "writable", w.engine.last().mount(w.Workspace).Writable, false)
	equal(t, "the home folder is back", w.seesNote(wire.HomePath), true)
}

func TestTheCallerGetsAResultWholeAndTheJournalWithoutSecrets(t *testing.T) {
	const key = "canary-key-0123456789"
	w := newWorld(t)
	t.Setenv("GEMINI_API_KEY", key)
	box := &Sandbox{session: w.start("untrusted", "")}

	result, err := box.Call(t.Context(), tools.ReadFile{Path: key})
	must.Succeed(t, err)
	equal(t, "the result has the text", strings.Contains(result.Output, key), true)
	must.Succeed(t, box.Close())
	var recorded string
	for _, e := range w.Journal() {
		if e.Tool != nil {
			recorded += e.Tool.Output
		}
	}
	equal(t, "the journal has the result", strings.Contains(recorded, "container-1"), true)
	equal(t, "the journal has the key", strings.Contains(recorded, key), false)
}

func TestACommandCannotTakeTheModelsKeyIntoTheContainer(t *testing.T) {
	const key = "canary-key-0123456789"
	w := newWorld(t)
	t.Setenv("GEMINI_API_KEY", key)
	box := &Sandbox{session: w.start("untrusted", "")}

	for name, command := range map[string]Command{
		"as an argument": {Argv: []string{"echo", key}},
		"as a variable":  {Argv: []string{"env"}, Env: []string{"GEMINI_API_KEY=" + key}},
	} {
		_, err := box.Exec(t.Context(), command)
		kind, _ := KindOf(err)
		equal(t, "the kind of error for a key "+name, kind, BadUsage)
	}
	_, err := box.Exec(t.Context(), Command{Argv: []string{"env"}, Env: []string{"GEMINI_API_KEY=another"}})
	must.Succeed(t, err)
}

func TestManyRefusalsDoNotKeepANewContainerFromTheModel(t *testing.T) {
	w := newWorld(t)
	s := w.start("readonly", "")
	for i := range 100 {
		if _, err := s.Dial(t.Context(), fmt.Sprintf("host-%d.invalid:443", i)); err == nil {
			t.Fatal("the connection was not refused")
		}
	}
	_, err := s.Call(t.Context(), tools.RunShellCommand{Command: fatalCommand})
	wraps(t, err, ErrLost)
	w.answersFrom(s, "container-2")

	told := strings.Join(s.Notes(), "\n")
	equal(t, "refusals that the model is told of", strings.Count(told, "was refused"), maxRefusalNotes)
	equal(t, "the model is told of the new container", strings.Contains(told, "The container ended"), true)
}
