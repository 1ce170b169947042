package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// folderTimeout bounds the wait for another writer of the user's folder.
const folderTimeout = 2 * time.Minute

// lockUserFolder keeps every other session from writing to the user's folder, until the store is closed. The lock is on the
// folder itself, or on the outermost repository around it, which a session on another part of it finds too.
func (s *store) lockUserFolder(ctx context.Context, root string) error {
	if s.userFolderLock != nil {
		return nil
	}
	for above := git.Enclosing(root); above != ""; above = git.Enclosing(above) {
		root = above
	}
	folder, err := os.Open(root)
	if err != nil {
		return nil // The write that follows says what is wrong, if anything is.
	}
	s.userFolderLock = folder
	waiting, cancel := context.WithTimeout(ctx, folderTimeout)
	defer cancel()
	// Any other error is from a file system without locks, as some shares are. Each file is still checked before its write.
	if err := hostfs.Lock(waiting, folder); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fault.New(fault.Failed, fmt.Errorf("another process keeps %s locked", root), "Let its `sandbox apply` finish, then try again.")
	}
	return ctx.Err()
}
