package session

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func create(t *testing.T, secrets ...string) (Store, *Session) {
	t.Helper()
	store := In(t.TempDir())
	s, err := store.Create(Meta{Workspace: "/project"}, redact.New(secrets...))
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, s.Close()) })
	return store, s
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(data)
}

func TestSessionOpensOnceAndReadsAsInterruptedWhenAbandoned(t *testing.T) {
	store, s := create(t)
	id := s.Meta().ID
	if _, err := store.Open(id, redact.Secrets{}); !errors.Is(err, ErrInUse) {
		t.Fatalf("a second Open gave %v", err)
	}
	if meta, err := store.Read(id); err != nil || meta.Status != Running {
		t.Errorf("while open: %q, %v", meta.Status, err)
	}
	must.Succeed(t, s.Close())
	if meta, err := store.Read(id); err != nil || meta.Status != Interrupted {
		t.Errorf("closed without an end: %q, %v", meta.Status, err)
	}
	again, err := store.Open(id, redact.Secrets{})
	must.Succeed(t, err)
	must.Succeed(t, again.End(nil))
	if meta, err := store.Read(id); err != nil || meta.Status != Done {
		t.Errorf("after its end: %q, %v", meta.Status, err)
	}
}

func TestSecretReachesNoFile(t *testing.T) {
	const secret = "canary-0123456789"
	for _, guarded := range []bool{true, false} {
		known := "canary-of-another"
		if guarded {
			known = secret
		}
		_, s := create(t, known)
		message := chat.Say(chat.User, secret)
		must.Succeed(t, s.Update(func(meta *Meta) { meta.Task = secret }))
		must.Succeed(t, s.Remember(Entry{Message: &message}))
		for _, piece := range []string{"x" + secret[:9], secret[9:] + "y", "can"} {
			must.Succeed(t, s.Record(event.New(event.Output{ToolID: "1", Stream: event.Stdout, Text: piece})))
		}
		must.Succeed(t, s.Close())
		for _, name := range []string{metaFile, historyFile, journalFile} {
			if got := read(t, filepath.Join(s.Dir, name)); strings.Contains(got, secret[9:]) == guarded {
				t.Errorf("guarded is %t, and %s holds %s", guarded, name, got)
			}
		}
		if got := read(t, s.Journal()); !strings.Contains(got, `"text":"can"`) {
			t.Errorf("the end of the output was lost: %s", got)
		}
	}
}

func TestTornRecordCostsOnlyItself(t *testing.T) {
	store, s := create(t)
	first, second := chat.Say(chat.User, "first"), chat.Say(chat.Assistant, "second")
	must.Succeed(t, s.Remember(Entry{Message: &first}))
	must.Succeed(t, s.Close())
	path := filepath.Join(s.Dir, historyFile)
	must.Succeed(t, os.WriteFile(path, []byte(read(t, path)+`{"message":{"ro`), 0o600))
	again, err := store.Open(s.Meta().ID, redact.Secrets{})
	must.Succeed(t, err)
	defer again.Close()
	must.Succeed(t, again.Remember(Entry{Message: &second}))
	got, err := again.Conversation()
	if err != nil || got.Damaged != 1 || len(got.Messages) != 2 || got.Messages[1].Text() != "second" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestJournalSaysOnceThatOutputIsCapped(t *testing.T) {
	_, s := create(t)
	output := event.New(event.Output{Stream: event.Stdout, Text: "printed"})
	must.Succeed(t, s.Record(output))
	s.journal.file.size = outputCap
	must.Succeed(t, s.Record(output))
	must.Succeed(t, s.Record(output))
	must.Succeed(t, s.Record(event.New(event.Tool{Name: "read_file"})))
	got := read(t, s.Journal())
	if strings.Count(got, "printed") != 1 || strings.Count(got, "reached its cap") != 1 || !strings.Contains(got, "read_file") {
		t.Errorf("the journal holds %s", got)
	}
}
