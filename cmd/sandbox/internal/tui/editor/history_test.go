package editor

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/redact"
)

func folderWith(t *testing.T, history []byte) policy.Folder {
	folder := policy.Folder{Dirs: dirs.Dirs{State: t.TempDir()}, Path: "/project"}
	if err := os.WriteFile(historyPath(folder), history, 0o644); err != nil {
		t.Fatal(err)
	}
	return folder
}

func store(folder policy.Folder, text string) error {
	return Store(folder, command.Entry{Typed: text, Text: text}, redact.Secrets{})
}

func TestHistoryIsBounded(t *testing.T) {
	for _, size := range []int{1, 1800} {
		old := historyFile{Version: historyVersion}
		for i := range maxEntries {
			old.Entries = append(old.Entries, stored{"/project", fmt.Sprint(i, strings.Repeat("x", size))})
		}
		data, _ := json.Marshal(old)
		folder := folderWith(t, data)
		if err := store(folder, "newest"); err != nil {
			t.Fatal(err)
		}
		entries := History(folder)
		info, _ := os.Stat(historyPath(folder))
		if len(entries) < 100 || len(entries) > maxEntries {
			t.Fatalf("%d entries are left", len(entries))
		}
		if last := entries[len(entries)-1].Text; last != "newest" {
			t.Errorf("the last entry is %q", last)
		}
		if info.Size() > maxHistory || info.Mode() != 0o600 {
			t.Errorf("the file has %d bytes and the mode %v", info.Size(), info.Mode())
		}
		folder.Path = "/other"
		if len(History(folder)) > 0 {
			t.Error("another folder sees these prompts")
		}
	}
}

func TestADamagedHistoryStartsAfreshAndANewerOneIsLeftAlone(t *testing.T) {
	folder := folderWith(t, []byte(`{"version": 1, "entr`))
	if err := store(folder, "hello"); err != nil || len(History(folder)) != 1 {
		t.Errorf("got %v, %v", History(folder), err)
	}
	if err := store(folderWith(t, []byte(`{"version": 2}`)), "hello"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}
