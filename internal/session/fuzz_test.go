package session

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/testing/must"
)

const fuzzID = "0123456789ab"

// addDamage seeds f with a file of these records, and with what crashes and editors make of it.
func addDamage(f *testing.F, records ...string) {
	whole := `{"format":1}` + "\n" + strings.Join(records, "\n") + "\n"
	for _, content := range []string{
		"", whole, whole[:len(whole)-1], whole[:len(whole)-9], "\ufeff" + whole, strings.ReplaceAll(whole, "\n", "\r\n"),
		strings.Replace(whole, "1", "2", 1), whole + "\x00\x00\x00", whole + "null\n[]\n{}\n",
	} {
		f.Add([]byte(content), "a\n\"\x1b\u2028 text")
	}
}

// damaged opens a session in dir whose file name holds content.
func damaged(t *testing.T, dir, name string, content []byte) *Session {
	paths := Store{Dir: dir}.Paths(fuzzID)
	must.Succeed(t, os.MkdirAll(paths.Dir, 0o700))
	must.Succeed(t, os.WriteFile(filepath.Join(paths.Dir, name), content, 0o600))
	lock, err := os.Open(os.DevNull)
	must.Succeed(t, err)
	s := newSession(paths, lock, Meta{ID: fuzzID}, redact.Secrets{})
	t.Cleanup(func() { must.Succeed(t, s.Close()) })
	return s
}

// refused reports whether a reader gave up, which it may do only for a newer format.
func refused(t *testing.T, err error) bool {
	if err != nil && !strings.Contains(err.Error(), "has format version") {
		t.Fatal(err)
	}
	return err != nil
}

// accountedFor checks that each line that is not blank, but for a header, was either read or counted as damage.
func accountedFor(t *testing.T, content []byte, got int) {
	lines := 0
	for line := range bytes.Lines(content) {
		if len(bytes.TrimSpace(line)) > 0 {
			lines++
		}
	}
	if got != lines && got != lines-1 {
		t.Fatalf("%d of %d lines are accounted for", got, lines)
	}
}

// FuzzJournal checks that whatever a journal holds, each line is an event or counts as damage, and an event that
// is recorded afterwards reads back.
func FuzzJournal(f *testing.F) {
	const at = `{"time":"2026-01-02T03:04:05Z",`
	addDamage(f, at+`"kind":"message","message":{"role":"user","text":"hello"}}`, at+`"kind":"tool","tool":{"name":"read_file"}}`,
		at+`"kind":"output"}`, at+`"kind":"network","tool":{}}`, at+`"kind":"of a later version"}`)
	store := Store{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte, text string) {
		s := damaged(t, store.Dir, journalFile, content)
		read := func() (events []event.Event, skipped int, err error) {
			skipped, err = store.ReadJournal(t.Context(), fuzzID, Reading{Each: func(e event.Event, line []byte) error {
				if !json.Valid(line) || e.Kind == "" || e.Time.IsZero() {
					t.Errorf("%q passed as an event", line)
				}
				events = append(events, e)
				return nil
			}})
			return events, skipped, err
		}
		before, skipped, err := read()
		if refused(t, err) {
			return
		}
		accountedFor(t, content, len(before)+skipped)

		text = strings.ToValidUTF8(text, "?")
		must.Succeed(t, s.Record(event.New(event.Message{Role: event.RoleUser, Text: text})))
		after, skippedAfter, err := read()
		must.Succeed(t, err)
		if skippedAfter != skipped {
			t.Fatalf("%d damaged records became %d", skipped, skippedAfter)
		}
		if len(after) != len(before)+1 || after[len(before)].Message.Text != text {
			t.Fatalf("%d events became %+v", len(before), after)
		}
	})
}

// FuzzConversation checks that whatever a conversation's file holds, a message that is added afterwards reads back.
func FuzzConversation(f *testing.F) {
	const message = `{"role":"user","parts":[{"text":"hello"},{"call":{"name":"glob","args":{}}},{"signature":"AAAA"}]}`
	addDamage(f, `{"message":`+message+`}`, `{"note":{"title":"a","content":"b"}}`, `{"reset":{"messages":[`+message+`]}}`, `{"message":{}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, text string) {
		s := damaged(t, dir, historyFile, content)
		before, err := s.Conversation()
		if refused(t, err) {
			return
		}
		added := chat.Say(chat.User, strings.ToValidUTF8(text, "?"))
		must.Succeed(t, s.Remember(Entry{Message: &added}))
		after, err := s.Conversation()
		must.Succeed(t, err)
		if after.Damaged != before.Damaged || len(after.Notes) != len(before.Notes) {
			t.Fatalf("more than the messages changed: %+v became %+v", before, after)
		}
		if len(after.Messages) != len(before.Messages)+1 || after.Messages[len(before.Messages)].Text() != added.Text() {
			t.Fatalf("the message is not the one addition: %+v became %+v", before, after)
		}
		all, err := s.Transcript()
		if err != nil || all.Damaged != after.Damaged || all.Messages[len(all.Messages)-1].Text() != added.Text() {
			t.Fatalf("the transcript is %+v, %v", all, err)
		}
	})
}
