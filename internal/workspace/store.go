package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/profiles"
)

// The files of a session's folder.
const (
	stateFile    = "state"
	baselineFile = "baseline"
	contentFile  = "content"
	intentFile   = "intent"
	bundleFile   = "bundle"
	shownFile    = "shown"
	undoFile     = "undo"
	copyDir      = "copy"
	gitDir       = "git"
	nativeDir    = "native"
	objectsDir   = "objects"
	importDir    = "import"
	stagingDir   = "staging"
)

// header begins every stored file, and names its format.
const header = "sandbox workspace 1\n"

// state is what is known of a session without looking at the user's folder. It is stored as gob, since a path need
// not be UTF-8.
type state struct {
	Root   string
	Policy profiles.Workspace
	// Copy says that the baseline belongs to a private copy.
	Copy   bool
	SHA256 bool
	// Mirrored says that the last container had a twin of the copy.
	Mirrored bool
	// Runs maps the paths that are risky in this folder alone, such as a core.hooksPath, to the reason.
	Runs map[string]string
	// OnPath has the folders that were on the user's PATH when the last container started.
	OnPath []string
	// Hidden is what the last container was not given.
	Hidden []string
	// User has the user's name, email and other git settings that a container gets.
	User git.Config
	// Home is the user's home folder. Format version 1 may lack it.
	Home string
	// Outer is the ignore files that lie outside the workspace, the weakest first.
	Outer []outerRules
	// Placed is what we put in the copy for the sake of a mount.
	Placed []string
	// Places are the ignored paths of the copy that do not come from the user's folder. Mounted are the folders of the
	// user's that are covered with the container's own.
	Places, Mounted []string
	// Masked is what became hidden after the session had changed it, and so is still in the copy.
	Masked []string
	// Git has each private git folder, by its name.
	Git map[string]gitState
	// LiveStashes are the entries of the stash that a session made in the user's folder before it went on in a copy.
	LiveStashes []string
	// Repos are the working trees of the user's repositories in and around the workspace. Format version 1 may lack them.
	Repos []string
	// Borrowed is the key in Git of the workspace's own repository, the only one whose commits can come back. It is empty
	// if the session did not get that repository's history.
	Borrowed string
}

// hides reports whether rel is, or lies in, a hidden path. The baseline may still have it from a looser policy.
func (st *state) hides(rel string) bool {
	return nofollow.UnderAny(st.Hidden, rel)
}

// masks reports whether rel is, or lies in, a path that is still in the copy, but covered by a mask.
func (st *state) masks(rel string) bool {
	return nofollow.UnderAny(st.Masked, rel)
}

// store is a session's folder, locked.
type store struct {
	dir   string
	held  *os.File
	state state
	// userFolderLock has the lock of the user's folder, once something is to be written there.
	userFolderLock *os.File
	// named are the ignored paths that count as changes, because the user has named them.
	named []string
}

// lockState locks the session's folder and reads its state. A folder that does not exist counts as empty.
func (w *Workspace) lockState(ctx context.Context) (*store, error) {
	s := &store{dir: w.dir}
	held, err := os.Open(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	s.held = held
	err = hostfs.Lock(ctx, held)
	if err == nil {
		s.state, err = readState(w.dir)
	}
	if err == nil {
		err = s.finishCompacting()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) close() {
	hostfs.Release(s.userFolderLock)
	hostfs.Release(s.held)
}

// readState also keeps this process from running any program in the session's workspace.
func readState(dir string) (state, error) {
	st, _, err := readGob[state](filepath.Join(dir, stateFile))
	program.Distrust(st.Root)
	return st, err
}

func (s *store) writeState() error { return writeGob(s.path(stateFile), s.state) }

// readStored returns a stored file without its header, or nil if there is none.
func readStored(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	body, ok := bytes.CutPrefix(data, []byte(header))
	if !ok {
		return nil, fault.New(fault.Failed, fmt.Errorf("%s is damaged, or a newer version of sandbox wrote it", path),
			"Upgrade sandbox, or remove the session with `sandbox rm`.")
	}
	return body, nil
}

func readGob[T any](path string) (value T, found bool, err error) {
	body, err := readStored(path)
	if body == nil {
		return value, false, err
	}
	if err := gob.NewDecoder(bytes.NewReader(body)).Decode(&value); err != nil {
		return value, false, fmt.Errorf("read %s: %w", path, err)
	}
	return value, true, nil
}

func encodeGob[T any](value T) ([]byte, error) {
	buf := bytes.NewBufferString(header)
	err := gob.NewEncoder(buf).Encode(value)
	return buf.Bytes(), err
}

func writeGob[T any](path string, value T) error {
	data, err := encodeGob(value)
	if err != nil {
		return err
	}
	return hostfs.WriteLocked(path, data)
}

func (s *store) remove(names ...string) error {
	for _, name := range names {
		if err := nofollow.RemoveAll(s.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// hasCopy reports whether the session has a private copy that has not been dropped.
func (s *store) hasCopy() bool {
	_, err := os.Lstat(s.path(baselineFile))
	return err == nil && s.state.Copy
}

// dropCopy removes the baseline first: without one, a half-removed copy is not taken for deleted files.
func (s *store) dropCopy() error {
	if err := s.remove(baselineFile, intentFile, shownFile, undoFile, contentFile, compactingDir, stagingDir); err != nil {
		return err
	}
	return nofollow.Empty(s.path(copyDir))
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

// lock is lockState for a use that reads or writes the copy. It first brings a twin's changes back.
func (w *Workspace) lock(ctx context.Context) (*store, error) {
	w.Refresh(ctx)
	s, err := w.lockState(ctx)
	if err != nil || !s.state.Mirrored {
		return s, err
	}
	if err := s.remove(levelFile); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// gitFolder returns the path of the private git folder with this key in state.Git.
func (s *store) gitFolder(name string) string { return filepath.Join(s.dir, gitDir, name) }

// locked calls f with the session's folder locked.
func (w *Workspace) locked(ctx context.Context, f func(*store) error) error {
	s, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	return f(s)
}
