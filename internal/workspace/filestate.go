package workspace

import (
	"encoding/hex"
	"io"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// fileState identifies a file or symlink. The zero value is no file.
type fileState struct {
	// Mode is git's.
	Mode uint32
	Size int64
	// ID is git's name for the content. It is empty for a file that was too large to read.
	ID string
	// At is the content in the action's pack, if it was saved. Otherwise git has it.
	At span
	// Private says that only the owner could read it.
	Private bool
}

func (f fileState) exists() bool { return f.Mode != 0 }

// same reports whether two states are known to be equal.
func (f fileState) same(other fileState) bool {
	return f.Mode == other.Mode && f.ID == other.ID && (f.ID != "" || !f.exists())
}

// isAt reports whether rel is in this state. A folder counts as no file.
func (f fileState) isAt(top *nofollow.Dir, rel string) bool {
	st, err := top.Lstat(rel)
	if nofollow.IsMissing(err) || err == nil && st.Mode.IsDir() {
		return !f.exists()
	}
	return git.Mode(st.Mode) == f.Mode && f.contentIsAt(top, rel)
}

// contentIsAt reports whether rel holds this state's bytes, whatever its mode.
func (f fileState) contentIsAt(top *nofollow.Dir, rel string) bool {
	if st, err := top.Lstat(rel); err != nil || st.Size != f.Size || f.ID == "" {
		return false
	}
	now, err := readFileState(top, rel, git.IsSHA256(f.ID), nil)
	return err == nil && now.ID == f.ID
}

// readFileState describes rel as it is now, and saves its content if it is given a pack.
func readFileState(top *nofollow.Dir, rel string, isSHA256 bool, into *pack) (fileState, error) {
	content, st, err := top.Content(rel)
	if nofollow.IsMissing(err) || st.Mode.IsDir() {
		return fileState{}, nil
	}
	if err != nil {
		return fileState{}, err
	}
	defer content.Close()
	file := fileState{Mode: git.Mode(st.Mode), Size: st.Size, Private: st.IsPrivate()}
	return file, file.read(content, isSHA256, into)
}

// read sets the ID from Size bytes of content, and saves them if it is given a pack.
func (f *fileState) read(content io.Reader, isSHA256 bool, into *pack) (err error) {
	sum := git.NewBlobHash(f.Size, isSHA256)
	var size int64
	if into == nil {
		size, err = io.Copy(sum, content)
	} else {
		f.At, _, err = into.addFrom(io.TeeReader(content, sum), f.Size)
		size = f.At.Size
	}
	if err == nil && size != f.Size {
		return errChanging
	}
	f.ID = hex.EncodeToString(sum.Sum(nil))
	return err
}

// stateOf describes a version whose content is kept.
func stateOf(v version, isSHA256 bool) (fileState, error) {
	if !v.exists() {
		return fileState{}, nil
	}
	id, err := git.BlobID(v.open(), isSHA256)
	return fileState{Mode: v.mode, Size: v.at.Size, ID: id}, err
}
