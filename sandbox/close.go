package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/workspace"
)

// reapGrace is how long a session that ends waits for the removal of other sessions' stray containers.
const reapGrace = 2 * time.Second

// Summary is what a session came to. It is for this module's commands only.
type Summary struct {
	Status
	// Changes is nil if they could not be listed.
	Changes *workspace.Changes
	// Refused has the first refusal of each host that was refused.
	Refused []event.Network
	// Check is the verdict of this run's last check, or nil.
	Check *session.Check
}

// closeChanges frees the snapshot, if there is one.
func (s Summary) closeChanges() {
	if s.Changes != nil {
		s.Changes.Close()
	}
}

// Stop ends every process and sums the session up. It does its work even when ctx has ended, so that an interrupt
// loses nothing. It can be called twice.
func (s *Session) Stop(ctx context.Context) (Summary, error) {
	changes, err := s.shutDown(ctx)
	return Summary{Status: s.Status(), Changes: changes, Refused: s.timeline.refusals(), Check: s.latestVerdict(changes)}, err
}

// Close stops the session, records outcome as how it ended, and lets other processes open it. It can be called twice.
func (s *Session) Close(ctx context.Context, outcome error) error {
	_, err := s.shutDown(ctx)
	if s.closed.Swap(true) {
		return err
	}
	s.socket.server.Close()
	// If this update fails, End stores the same facts again and reports the error.
	stats := s.Stats()
	_ = s.record.Update(func(meta *session.Meta) { meta.Stats = stats })
	return errors.Join(err, s.record.End(outcome))
}

// End is Close after Conclude. It returns outcome, joined with any failure that outcome does not tell of already.
func (s *Session) End(ctx context.Context, outcome error) error {
	outcome = session.NameInHint(outcome, s.record.Meta().Ref())
	err := s.Close(ctx, outcome)
	if err == nil || (outcome != nil && err.Error() == outcome.Error()) {
		return outcome
	}
	return errors.Join(outcome, err)
}

// Remove stops the session and deletes it with all that it holds. It is for one that held nothing of value.
func (s *Session) Remove(ctx context.Context) error {
	changes, err := s.shutDown(ctx)
	if changes != nil {
		changes.Close()
	}
	s.closed.Store(true)
	s.socket.server.Close()
	trashCopy(s.record, true)
	return errors.Join(err, s.record.Remove())
}

// stopResult is what shutDown returned.
type stopResult struct {
	changes *workspace.Changes
	err     error
}

func (s *Session) isStopped() bool {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	return s.stopped != nil
}

// shutDown ends the container, the ports and the gateway, and lists the session's changes. It leaves the record open.
// A second call returns what the first did.
func (s *Session) shutDown(ctx context.Context) (*workspace.Changes, error) {
	s.socket.end()
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if s.stopped != nil {
		return s.stopped.changes, s.stopped.err
	}
	st, c := s.current()
	s.abandonStart(c)
	select {
	case <-c.started:
	case <-ctx.Done():
		// Only a start is cut short. A container that runs is stopped in order, with its services.
		if !c.startIsOver() {
			s.end()
		}
	}
	ctx = context.WithoutCancel(ctx)
	s.ports.Close()
	stopErr := s.retire(ctx, st, c)
	netErr := st.network.close()
	changes, err := s.finish(ctx, st.workspace, stopErr == nil)
	if c.reported {
		// A caller has had this error already.
		stopErr = nil
	}
	if s.afterCrash {
		s.reapLateContainer(ctx)
	}
	select {
	case <-s.reaped:
	case <-time.After(reapGrace):
	}
	s.end()
	<-s.reaped
	s.stopped = &stopResult{changes: changes, err: errors.Join(err, stopErr, netErr, s.engine.Close())}
	return changes, s.stopped.err
}

// reapLateContainer is for a session that was resumed after a crash. The engine may still have been creating a container
// for the dead process at the launch, too late to be removed then. Such a container never ran. If this fails too, the
// next start of any session tries again.
func (s *Session) reapLateContainer(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	st, _ := s.current()
	_ = session.RemoveContainers(ctx, s.engine, session.In(st.policy.Dirs.State), s.record.Meta().ID)
}

// finish lists and records the changes. It also cleans up, but only if the container is known to have ended.
func (s *Session) finish(ctx context.Context, ws *workspace.Workspace, containerEnded bool) (changes *workspace.Changes, err error) {
	if containerEnded {
		_ = nofollow.Empty(s.record.AllScratch()) // It goes with the session at the latest.
		changes, err = ws.Finish(ctx)
	} else {
		defer ws.Close()
		changes, err = ws.Changes(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list the session's changes: %w", err)
	}
	s.recordWorkspaceWrites(changes)
	return changes, s.record.Update(func(meta *session.Meta) { DescribeChanges(meta, changes) })
}
