package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// addToBaseline takes applied files into the baseline. They get no stamps, so they are next compared by content. Of a
// merged file it takes the session's version, so that the user's part flows in like any edit of theirs.
func (s *store) addToBaseline(files []Change) error {
	if err := s.settle(); err != nil {
		return err
	}
	root, err := s.readBaseline()
	if root == nil || !s.state.Copy {
		return err
	}
	content, err := s.openContent()
	if err != nil {
		return err
	}
	defer content.close()
	if err := errors.Join(s.keepForUndo(root, files), s.forgetShown(files)); err != nil {
		return err
	}
	for _, f := range files {
		if f.Merged() {
			f.new = f.unmerged.new
		}
		if f.Kind == Deleted {
			s.removeFromBaseline(root, f.Path)
			continue
		}
		e, err := newEntry(f.new, content)
		if err != nil {
			return err
		}
		root.put(f.Path, e)
	}
	root.adoptRules(files, content)
	return s.writeBaseline(root)
}

// removeFromBaseline drops a deleted file, and each folder above it that is empty now and gone from the user's folder.
func (s *store) removeFromBaseline(root *entry, rel string) {
	if root.find(rel).isFile() {
		root.put(rel, nil)
	}
	for dir := range foldersAbove(rel) {
		if folder := root.find(dir); !folder.isDir() || len(folder.kids) > 0 {
			return
		}
		if _, err := os.Lstat(path.Join(s.state.Root, dir)); err != nil {
			root.put(dir, nil)
		}
	}
}

// newEntry returns a baseline's entry for v, without stamps. It copies v's bytes into content.
func newEntry(v version, content *pack) (*entry, error) {
	mode := fs.FileMode(v.mode).Perm()
	if v.isLink() {
		mode = fs.ModeSymlink
	}
	at, _, err := content.addFrom(v.open(), v.at.Size)
	return &entry{user: stamp{Stat: nofollow.Stat{Mode: mode}}, content: at}, err
}

// adoptRules makes the ignore files that were applied the user's rules, so that what they no longer ignore is pending.
func (e *entry) adoptRules(applied []Change, content *pack) {
	for _, f := range applied {
		if !isIgnoreFile(f) {
			continue
		}
		folder := e
		if dir, _ := nofollow.Split(f.Path); dir != "" {
			folder = e.find(dir)
		}
		if !folder.isDir() {
			continue
		}
		folder.rules = ""
		if v := e.find(f.Path).version(content); !v.isLink() && v.at.Size <= maxIgnoreFile {
			folder.rules = v.start(v.at.Size)
		}
	}
}
