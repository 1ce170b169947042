package trust

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hometools"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/policy/settings"
)

const recordsVersion = 1

// Record is what is remembered of one folder. Unlike a Level, it says nothing of the folders beneath.
type Record struct {
	// Trusted is nil until `sandbox trust` has been run for this very folder.
	Trusted *Content `json:"trusted,omitempty"`
	Profile *Choice  `json:"profile,omitempty"`
	// Hosts are those that the user allowed for good.
	Hosts []string `json:"hosts,omitempty"`
	Saved Saved    `json:"saved,omitzero"`
	// Toolchains are those of the home folder that the user has said yes to, and Declined those with a no.
	Toolchains []hometools.Toolchain `json:"toolchains,omitempty"`
	Declined   []hometools.Toolchain `json:"declined_toolchains,omitempty"`
}

// ClearSaved forgets all that `sandbox saved` lists.
func (r *Record) ClearSaved() { r.Saved, r.Toolchains, r.Declined = Saved{}, nil, nil }

// Forget forgets what `sandbox saved` lists with this value, and reports whether there was any.
func (r *Record) Forget(value string) bool {
	before := r.countSaved()
	r.Saved.Remove(value)
	named := func(t hometools.Toolchain) bool { return t.Root == value }
	r.Toolchains = slices.DeleteFunc(r.Toolchains, named)
	r.Declined = slices.DeleteFunc(r.Declined, named)
	return r.countSaved() < before
}

func (r *Record) countSaved() int { return len(r.Saved.Flags()) + len(r.Toolchains) + len(r.Declined) }

func (r *Record) isEmpty() bool {
	return r.Trusted == nil && r.Profile == nil && len(r.Hosts) == 0 && r.countSaved() == 0
}

// Content is the project's files as the user trusted them.
type Content struct {
	Files Hashes `json:"files,omitempty"`
}

// Choice is what `sandbox profile use` chose, with those of its files that lie in the folder.
type Choice struct {
	Ref   string `json:"ref"`
	Files Hashes `json:"files,omitempty"`
}

// Hashes maps a path within a folder to the hash of its bytes.
type Hashes map[string]string

// Hash returns the hashes of files.
func Hash(files map[string][]byte) Hashes {
	hashes := Hashes{}
	for path, data := range files {
		hashes[path] = HashOf(data)
	}
	return hashes
}

// HashOf returns the hash of one file's bytes.
func HashOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Changed lists the paths that were added, changed or removed between h and now.
func (h Hashes) Changed(now Hashes) []string {
	paths := slices.Concat(slices.Collect(maps.Keys(h)), slices.Collect(maps.Keys(now)))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return h[path] == now[path] })
}

type recordsFile struct {
	Version int               `json:"version"`
	Folders map[string]Record `json:"folders"`
}

func (s Store) recordsPath() string { return filepath.Join(s.Dir, "folders.json") }

func (s Store) readRecords() (map[string]Record, error) {
	data, err := textfile.Read(s.recordsPath())
	if err != nil && !textfile.Missing(err) {
		return nil, fault.Default(fault.Usage, err)
	}
	return s.decode(data)
}

func (s Store) decode(data []byte) (map[string]Record, error) {
	var file recordsFile
	// Decoding goes on past a value of the wrong type, so a newer format still shows its version.
	err := settings.Unmarshal(s.recordsPath(), data, &file)
	switch {
	case file.Version > recordsVersion:
		return nil, fault.New(fault.Usage,
			fmt.Errorf("%s has format %d, and this version reads format %d", s.recordsPath(), file.Version, recordsVersion),
			"Upgrade sandbox.")
	case err != nil:
		return nil, fault.New(fault.Usage, err, "Mend the file, or delete it and trust your projects again.")
	case file.Folders == nil:
		return map[string]Record{}, nil
	}
	return file.Folders, nil
}

// Update changes a folder's record, atomically and in turn with other processes.
func (s Store) Update(folder string, change func(*Record)) error {
	return textfile.Update(s.recordsPath(), func(old []byte) ([]byte, error) {
		records, err := s.decode(old)
		if err != nil {
			return nil, err
		}
		record := records[folder]
		change(&record)
		records[folder] = record
		if record.isEmpty() {
			delete(records, folder)
		}
		data, err := json.MarshalIndent(recordsFile{Version: recordsVersion, Folders: records}, "", "  ")
		if err != nil {
			return nil, err
		}
		// Never write a file that we would refuse to read, for its size: that would stop every run.
		if _, err := s.decode(data); err != nil {
			return nil, err
		}
		return append(data, '\n'), nil
	})
}
