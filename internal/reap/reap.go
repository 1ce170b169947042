// Package reap removes, from the host, the containers that dead sessions left in an engine. It goes by our labels and
// the sessions' locks, and leaves the containers of any other state folder alone.
package reap

import (
	"context"
	"errors"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/session"
)

// settling is how long an engine may take to remove a container that ended properly.
const settling = 10 * time.Second

// Strays removes the containers of the store's sessions that no process has open, and counts them.
func Strays(ctx context.Context, eng engine.Engine, store session.Store) (removed int, err error) {
	return remove(ctx, eng, func(record engine.Record) bool {
		if record.Store != store.Dir || store.InUse(record.Session) {
			return false
		}
		meta, err := store.Read(record.Session)
		return err != nil || meta.Container == nil || meta.Container.Exit == "" || time.Since(meta.Updated) > settling
	})
}

// Session removes the containers of one session, which the caller has open.
func Session(ctx context.Context, eng engine.Engine, store session.Store, id string) error {
	_, err := remove(ctx, eng, func(record engine.Record) bool { return record.Store == store.Dir && record.Session == id })
	return err
}

func remove(ctx context.Context, eng engine.Engine, stray func(engine.Record) bool) (removed int, err error) {
	records, err := eng.Containers(ctx)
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
