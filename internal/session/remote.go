package session

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
)

// KeptSessions is how many ended sessions keep their folders on a remote engine, for when they are continued.
const KeptSessions = 3

// Label returns the value of [engine.StoreLabel] for the store's containers. Users of a remote engine may all have the
// same path, so there it is a random name, which is made once.
func (st Store) Label(info engine.Info) (string, error) {
	if !info.Remote {
		return st.Dir, nil
	}
	// A symlink gets its content as it is made, so that two processes that start together read the same.
	link := filepath.Join(filepath.Dir(st.Dir), "remote-name")
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	if err := os.Symlink(rand.Text(), link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return os.Readlink(link)
}

// ForgetFolders has an engine that keeps folders remove those of the store's ended sessions, but for the latest
// spare of them that can be continued.
func ForgetFolders(ctx context.Context, eng engine.Engine, store Store, spare int) error {
	keeper, keeps := eng.(engine.Keeper)
	if !keeps || !eng.Info().Remote {
		return nil
	}
	label, err := store.Label(eng.Info())
	if err != nil {
		return err
	}
	records, err := keeper.Kept(ctx)
	records = slices.DeleteFunc(records, func(r engine.Record) bool { return r.Store != label || store.InUse(r.Session) })
	// lastUsed has only the sessions that can be continued, so the others sort last.
	lastUsed := map[string]time.Time{}
	for _, record := range records {
		meta, err := store.Read(record.Session)
		if err == nil && !meta.Discarded && meta.Kind != KindSetup {
			lastUsed[record.Session] = meta.Updated
		}
	}
	slices.SortFunc(records, func(a, b engine.Record) int { return lastUsed[b.Session].Compare(lastUsed[a.Session]) })
	for i, record := range records {
		_, canContinue := lastUsed[record.Session]
		if !canContinue || i >= spare {
			err = errors.Join(err, keeper.Forget(ctx, record.ID))
		}
	}
	return err
}
