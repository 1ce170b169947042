package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// freeSpace clears away the copies of ended sessions. Nobody waits for this: what is left undone, a later session does.
func (s *Session) freeSpace(resolved policy.Resolved, first *container) {
	s.slimEndedSessions(resolved)
	// Removing a copy costs as much as making one, and would take the processor and the disk from the start.
	<-first.started
	_ = environment.In(resolved.Dirs.State).EmptyTrash() // `sandbox prune` reports what stays.
}

// slimEndedSessions deletes, from the folder's ended sessions, the files that their environment holds too. A session gets
// them back when it is continued. The one that `exec` would continue is left whole, so that it starts quickly.
func (s *Session) slimEndedSessions(resolved policy.Resolved) {
	if s.origin.copy == nil {
		return
	}
	sessions := session.In(resolved.Dirs.State)
	_ = s.origin.copy.Slim(s.life, resolved.Workspace, resolved.ProfileRef, func(dir string) bool {
		meta, err := sessions.Read(filepath.Base(dir))
		// After a crash, its container may be there still.
		if err != nil || sessions.InUse(meta.ID) || meta.Container == nil || mayHaveContainer(meta) {
			return false
		}
		if meta.Kind != session.KindExec || meta.Discarded {
			return true
		}
		last, err := lastOfKind(resolved, session.KindExec)
		return err == nil && last.ID != meta.ID
	})
}

// restoreShared gives a stored session back the files that it shares with its environment, and keeps them there until
// release is called.
func (r *Review) restoreShared(ctx context.Context) (release func(), err error) {
	held := environment.In(filepath.Dir(r.store.Dir)).Load(r.store.Paths(r.ID).Dir)
	if held == nil || r.store.InUse(r.ID) {
		return func() {}, nil
	}
	record, err := r.store.Open(r.ID, redact.Secrets{})
	if err != nil {
		return nil, err
	}
	if err := held.Restore(ctx, skipHidden(r.Profile)); err != nil {
		return nil, errors.Join(fmt.Errorf("bring back the files that session %s shares with its environment: %w", r.ID, err), record.Close())
	}
	return func() { _ = record.Close() }, nil
}

// trashCopy moves a session's copy of an environment to the trash, so that the user need not wait for its removal. home
// says whether the home folder goes too. If this fails, the files are removed in the usual way.
func trashCopy(record *session.Session, home bool) {
	state := filepath.Dir(filepath.Dir(record.Dir))
	_ = environment.In(state).TrashCopy(context.Background(), record.Dir, home)
}
