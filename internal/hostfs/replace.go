package hostfs

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
)

// DraftSuffix ends the name of the temporary file that [ReplaceLocked] uses.
const DraftSuffix = ".new"

// Replace gives a file the content that write produces. Readers see the old content or the new, whenever the process
// dies. The file is private unless write changes its mode. A symlink at path is replaced, not followed.
func Replace(path string, write func(*os.File) error) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return ReplaceIn(folder, filepath.Base(path), write)
}

// ReplaceIn is Replace for a file directly in folder.
func ReplaceIn(folder *os.Root, name string, write func(*os.File) error) error {
	return replace(folder, name, ".sandbox-draft-"+rand.Text(), os.O_EXCL, write)
}

// ReplaceLocked is Replace for a caller whose lock keeps other writers out. The temporary file has a fixed name, so
// the next write reuses one that a crash left behind.
func ReplaceLocked(path string, write func(*os.File) error) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	name := filepath.Base(path)
	return replace(folder, name, name+DraftSuffix, os.O_TRUNC, write)
}

// WriteLocked is ReplaceLocked for content that is in memory.
func WriteLocked(path string, data []byte) error {
	return ReplaceLocked(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

func replace(folder *os.Root, name, draft string, flag int, write func(*os.File) error) error {
	if err := failpoint.Before(failpoint.Grow, filepath.Join(folder.Name(), draft)); err != nil {
		return err
	}
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = failpoint.Before(failpoint.Rearrange, filepath.Join(folder.Name(), name))
	}
	if err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		_ = folder.Remove(draft)
	}
	return err
}
