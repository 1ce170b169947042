// Package trust keeps what the user has decided about folders, on the host and outside those folders: whether each is
// trusted, with which content, and the profile and hosts remembered for it. It trusts its own files, which only the
// user can write, and does not judge the content whose hashes it holds.
package trust

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/policy/settings"
)

// Level is a value in trustedFolders.json.
type Level string

// The levels. Each also holds for all beneath its folder.
const (
	Folder Level = "TRUST_FOLDER"
	Parent Level = "TRUST_PARENT" // trusts the folder that holds this one
	Never  Level = "DO_NOT_TRUST"
)

// Store is the files in one settings folder.
type Store struct {
	Dir string
}

func (s Store) levelsPath() string { return filepath.Join(s.Dir, "trustedFolders.json") }

// State is the store as it was read. Its folders are absolute paths.
type State struct {
	Levels  map[string]Level
	Records map[string]Record
}

// Read returns the whole store.
func (s Store) Read() (State, error) {
	var state State
	data, err := textfile.Read(s.levelsPath())
	if err == nil {
		err = settings.Unmarshal(s.levelsPath(), data, &state.Levels)
	}
	if err != nil && !textfile.Missing(err) {
		return State{}, fault.Default(fault.Usage, err)
	}
	for path, level := range state.Levels {
		if !filepath.IsAbs(path) || !slices.Contains([]Level{Folder, Parent, Never}, level) {
			return State{}, fault.New(fault.Usage, fmt.Errorf("%s: %q: %q is not valid", s.levelsPath(), path, level),
				fmt.Sprintf("Each entry maps an absolute path to %s, %s or %s.", Folder, Parent, Never))
		}
	}
	state.Records, err = s.readRecords()
	return state, err
}

// Trusts reports whether a folder, given without symlinks, is trusted. The nearest entry decides, and distrust wins a tie.
func (s State) Trusts(folder string) bool {
	trusted := false
	nearest := -1 // the length of the longest scope so far
	for key, level := range s.Levels {
		scope := s.folderOf(key)
		if level == Parent {
			scope = filepath.Dir(scope)
		}
		if !dirs.Within(scope, folder) {
			continue
		}
		if len(scope) > nearest || (len(scope) == nearest && level == Never) {
			trusted = level != Never
			nearest = len(scope)
		}
	}
	return trusted
}

// folderOf returns the folder that a key stands for. Symlinks are followed only in a key that the user wrote by hand. One
// that `sandbox trust` wrote had none, and a symlink that appears at that path later must not move the trust elsewhere.
func (s State) folderOf(key string) string {
	if s.Records[key].Trusted != nil {
		return key
	}
	return dirs.Resolve(filepath.Clean(key))
}

// Grant trusts a folder, and exactly this content in it.
func (s Store) Grant(folder string, content Hashes) error {
	// The content goes first: by itself it trusts nothing.
	if err := s.Update(folder, func(r *Record) { r.Trusted = &Content{Files: content} }); err != nil {
		return err
	}
	return settings.Edit(s.levelsPath(), func(e *settings.Editor) error {
		state, err := s.Read()
		if err != nil {
			return err
		}
		for key, level := range state.Levels {
			if level == Never && key != folder && state.folderOf(key) == folder {
				e.Remove(key)
			}
		}
		if state.Levels[folder] == Parent && state.Trusts(folder) {
			return nil // the entry also speaks for the folder's neighbours
		}
		return e.Set([]string{folder}, Folder)
	})
}

// Revoke leaves a folder untrusted, also where a folder above it is trusted, and forgets its hosts and what is saved.
func (s Store) Revoke(folder string) error {
	err := settings.Edit(s.levelsPath(), func(e *settings.Editor) error {
		state, err := s.Read()
		if err != nil {
			return err
		}
		for key, level := range state.Levels {
			if level != Never && state.folderOf(key) == folder {
				e.Remove(key)
				delete(state.Levels, key)
			}
		}
		if state.Trusts(folder) {
			return e.Set([]string{folder}, Never)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Update(folder, func(r *Record) {
		r.Trusted, r.Hosts = nil, nil
		r.ClearSaved()
	})
}
