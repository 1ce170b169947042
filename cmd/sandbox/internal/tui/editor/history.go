package editor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/redact"
)

const (
	historyVersion = 1
	maxEntries     = 500
	// maxStored is the size in bytes of the largest entry that is stored, and maxHistory that of the whole file.
	maxStored  = 4 << 10
	maxHistory = 512 << 10
)

// keyShapes matches the keys of common services, and a value that is given to something named like a secret.
const keyShapes = `AIza[\w-]{30}|\bsk-[\w-]{20}|\bgh[pousr]_\w{30}|github_pat_\w{20}|glpat-[\w-]{20}|\bxox[a-z]-[\w-]{10}|\bnpm_\w{30}|` +
	`\bA[KS]IA[A-Z0-9]{16}|PRIVATE KEY-----|\beyJ[\w-]{10,}\.eyJ|(?i:bearer +[\w.~+/-]{16}|(key|token|secret|password)"? *[=:] *\S{8})`

// historyFile is what all folders' prompts are stored as.
type historyFile struct {
	Version int      `json:"version"`
	Entries []stored `json:"entries"`
}

type stored struct {
	Folder string `json:"folder"`
	Text   string `json:"text"`
}

func historyPath(folder policy.Folder) string {
	return filepath.Join(folder.Dirs.State, "history.json")
}

// parseHistory takes a damaged file for an empty one.
func parseHistory(data []byte) ([]stored, error) {
	var file historyFile
	_ = json.Unmarshal(data, &file)
	if file.Version > historyVersion {
		return nil, fmt.Errorf("its version is %d, from a newer sandbox", file.Version)
	}
	return file.Entries, nil
}

// History returns the stored entries of a folder, oldest first, as far as they can be read.
func History(folder policy.Folder) []command.Entry {
	data, _ := textfile.Read(historyPath(folder))
	all, _ := parseHistory(data)
	var entries []command.Entry
	for _, s := range all {
		if s.Folder == folder.Path && len(s.Text) <= maxStored {
			entries = append(entries, command.Entry{Typed: s.Text, Text: s.Text})
		}
	}
	return entries
}

// Store adds an entry to the stored history, unless it is large, starts with a blank, or holds a labelled paste or a key.
func Store(folder policy.Folder, entry command.Entry, secrets redact.Secrets) error {
	text := entry.Text
	hasPaste := text != entry.Typed
	if len(text) > maxStored || strings.HasPrefix(text, " ") || hasPaste || holdsKey(text, secrets) {
		return nil
	}
	_ = os.Chmod(historyPath(folder), 0o600) // Update keeps a file's mode, and makes a new one private.
	return textfile.Update(historyPath(folder), func(old []byte) ([]byte, error) {
		entries, err := parseHistory(old)
		if err != nil {
			return nil, err
		}
		latest := stored{folder.Path, text}
		entries = slices.DeleteFunc(entries, func(s stored) bool { return s == latest })
		return encodeHistory(append(entries, latest))
	})
}

// holdsKey reports whether text has a key of the session's, or anything that looks like a key.
func holdsKey(text string, secrets redact.Secrets) bool {
	return secrets.String(text) != text || regexp.MustCompile(keyShapes).MatchString(text)
}

// encodeHistory returns a file with the latest entries, within maxEntries and maxHistory.
func encodeHistory(entries []stored) ([]byte, error) {
	entries = layout.Last(entries, maxEntries)
	for {
		data, err := json.Marshal(historyFile{Version: historyVersion, Entries: entries})
		if err != nil || len(data) <= maxHistory {
			return data, err
		}
		oldestEighth := len(entries)/8 + 1
		entries = entries[oldestEighth:]
	}
}
