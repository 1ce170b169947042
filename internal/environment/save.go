package environment

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Save makes an environment of a session's trees, which it moves out of the session. No container of the session may
// run. The earlier environment stays in force until the last step.
func (st Store) Save(ctx context.Context, r Record, sessionDir string, trees []Tree) (Record, error) {
	r.Format = format
	r.Version = rand.Text()
	r.Created = time.Now().UTC()
	r.Places = nil
	for _, tree := range trees {
		if tree.Place != "" {
			r.Places = append(r.Places, tree.Place)
		}
	}
	// It is put together in the session's folder, so what a crash leaves goes with the session.
	draft := filepath.Join(sessionDir, "new-environment")
	defer st.Trash(draft) //nolint:errcheck // it goes with the session at the latest
	err := gather(sessionDir, trees, filepath.Join(draft, contentDir))
	if err != nil {
		return r, err
	}
	if _, r.Content, err = list(ctx, draft); err != nil {
		return r, err
	}
	return r, st.install(ctx, r, draft)
}

// gather moves a session's trees into the new folder content.
func gather(sessionDir string, trees []Tree, content string) error {
	if err := os.MkdirAll(content, 0o700); err != nil {
		return err
	}
	from, to, err := openBoth(sessionDir, content)
	if err != nil {
		return err
	}
	defer from.Close()
	defer to.Close()
	for _, tree := range trees {
		if err := move(from, tree.At, to, tree.stored()); err != nil {
			return err
		}
	}
	return nil
}

// install moves a finished draft into the store, and puts it in force.
func (st Store) install(ctx context.Context, r Record, draft string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	lock, err := st.lock(ctx)
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	slot := st.slot(r.Workspace, r.ProfileRef)
	if err := os.MkdirAll(slot, 0o700); err != nil {
		return err
	}
	if err := os.Rename(draft, st.version(r)); err != nil {
		return err
	}
	err = hostfs.WriteLocked(filepath.Join(slot, recordFile), data)
	_, dropErr := st.dropVersions(slot, exists)
	return errors.Join(err, dropErr)
}

// openBoth opens two folders of ours whose content a container wrote.
func openBoth(first, second string) (*nofollow.Dir, *nofollow.Dir, error) {
	a, err := nofollow.Own(first)
	if err != nil {
		return nil, nil, err
	}
	b, err := nofollow.Own(second)
	if err != nil {
		a.Close()
		return nil, nil, err
	}
	return a, b, nil
}
