package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
)

// removalGrace is how long an engine may take to remove a container that ended properly.
const removalGrace = 10 * time.Second

// RemoveStrayContainers removes the containers of the store's sessions that no process has open, and counts them. It
// goes by our labels and the sessions' locks, and leaves the containers of any other state folder alone.
func RemoveStrayContainers(ctx context.Context, eng engine.Engine, store Store) (removed int, err error) {
	removed, err = removeContainersIf(ctx, eng, store, store.isStray)
	return removed, errors.Join(err, ForgetFolders(ctx, eng, store, KeptSessions))
}

// CountStrayContainers counts what RemoveStrayContainers would remove.
func CountStrayContainers(ctx context.Context, eng engine.Engine, store Store) (strays int, err error) {
	records, err := store.containers(ctx, eng)
	for _, record := range records {
		if store.isStray(record) {
			strays++
		}
	}
	return strays, err
}

// containers lists the store's own containers. With an error, it still returns those that the engine listed.
func (st Store) containers(ctx context.Context, eng engine.Engine) ([]engine.Record, error) {
	label, err := st.Label(eng.Info())
	if err != nil {
		return nil, err
	}
	records, err := eng.Containers(ctx)
	return slices.DeleteFunc(records, func(record engine.Record) bool { return record.Store != label }), err
}

// isStray reports whether no process has the container's session open, and the engine is not about to remove it anyway.
func (st Store) isStray(record engine.Record) bool {
	if st.InUse(record.Session) {
		return false
	}
	meta, err := st.Read(record.Session)
	if err != nil {
		return true
	}
	endedProperly := meta.Container != nil && meta.Container.Exit != ""
	return !endedProperly || time.Since(meta.Updated) > removalGrace
}

// RemoveContainers removes the containers of one session, which the caller has open.
func RemoveContainers(ctx context.Context, eng engine.Engine, store Store, id string) error {
	_, err := removeContainersIf(ctx, eng, store, func(record engine.Record) bool { return record.Session == id })
	return err
}

func removeContainersIf(ctx context.Context, eng engine.Engine, store Store, stray func(engine.Record) bool) (removed int, err error) {
	records, err := store.containers(ctx, eng)
	for _, record := range records {
		if !stray(record) {
			continue
		}
		if failure := eng.Remove(ctx, record.ID); failure != nil {
			err = errors.Join(err, failure)
		} else {
			removed++
		}
	}
	return removed, err
}
