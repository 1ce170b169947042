package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/policy/trust"
)

// ProjectSettings returns the path within the folder of the project's settings, which need not exist.
func (f Folder) ProjectSettings() string {
	if name := settingsName(f.Path); name != "" {
		return name
	}
	return ".sandbox/settings.json"
}

// EditProject changes the project's settings, and follows no symlink. If exactly their old content was trusted, the
// new content is. Nothing else gains trust.
func (f Folder) EditProject(change func(*settings.Editor) error) error {
	name := f.ProjectSettings()
	dir, err := f.settingsFolder(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	var before, after []byte
	err = textfile.UpdateIn(dir, filepath.Base(name), func(old []byte) (_ []byte, err error) {
		before = old
		after, err = settings.Change(filepath.Join(f.Path, name), old, change)
		return after, err
	})
	if err != nil {
		return err
	}
	if after == nil {
		return nil // There was no file, and nothing was set.
	}
	return f.trustEdit(name, before, after)
}

// trustEdit carries the trust in a project's file over to its new content. before is nil if the file is new.
func (f Folder) trustEdit(name string, before, after []byte) error {
	state, err := f.store().Read()
	if err != nil {
		return err
	}
	if !state.Trusts(f.Path) {
		return nil
	}
	oldHash := "" // A record has no hash for a file that did not exist.
	if before != nil {
		oldHash = trust.HashOf(before)
	}
	p, _ := readProject(f.Path, f.profilesDir()) // Only the list of its files matters.
	return f.store().Update(f.Path, func(r *trust.Record) {
		switch {
		case r.Trusted == nil && before == nil && len(p.files) == 1:
			// The folder has its trust from one above it, and all its configuration is what the user just wrote.
			r.Trusted = &trust.Content{Files: trust.Hashes{name: trust.HashOf(after)}}
		case r.Trusted != nil && r.Trusted.Files[name] == oldHash:
			if r.Trusted.Files == nil {
				r.Trusted.Files = trust.Hashes{}
			}
			r.Trusted.Files[name] = trust.HashOf(after)
		}
	})
}

// settingsFolder opens, or makes, the folder of the project's file name.
func (f Folder) settingsFolder(name string) (*os.Root, error) {
	root, err := os.OpenRoot(f.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, part := range []string{filepath.Dir(name), name} {
		if info, err := root.Lstat(part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, fault.New(fault.Usage, fmt.Errorf("%s is a symlink, which the repository could aim at any file", part),
				"Replace it with what it points to, or edit that by hand.")
		}
	}
	if err := root.Mkdir(filepath.Dir(name), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return root.OpenRoot(filepath.Dir(name))
}
