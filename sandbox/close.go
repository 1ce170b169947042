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

// captureTimeout bounds the saving of commits, which a hostile container could drag out for ever.
const captureTimeout = 2 * time.Minute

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
	// End stores these too, and reports a failure to.
	stats := s.Stats()
	_ = s.record.Update(func(meta *session.Meta) { meta.Stats = stats })
	return errors.Join(err, s.record.End(outcome))
}

// End is Close after Conclude. It returns outcome, joined with any failure that outcome does not tell of already.
func (s *Session) End(ctx context.Context, outcome error) error {
	outcome = session.NameInHint(outcome, s.record.Meta().Ref())
	err := s.Close(ctx, outcome)
	if err == nil || outcome != nil && err.Error() == outcome.Error() {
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

func (s *Session) shutDown(ctx context.Context) (*workspace.Changes, error) {
	s.socket.end()
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if s.stopped != nil {
		return s.stopped.changes, s.stopped.err
	}
	st, c := s.now()
	s.abandonStart(c)
	select {
	case <-c.started:
	case <-ctx.Done():
		s.end()
	}
	ctx = context.WithoutCancel(ctx)
	s.ports.Close()
	stopErr := s.retire(ctx, st, c)
	netErr := st.network.close()
	changes, err := s.finish(ctx, st.workspace, stopErr == nil)
	if c.reported {
		stopErr = nil
	}
	if s.afterCrash {
		s.reapLateContainer(ctx)
	}
	select {
	case <-s.reaped:
	case <-time.After(2 * time.Second):
	}
	s.end()
	<-s.reaped
	s.stopped = &stopResult{changes: changes, err: errors.Join(err, stopErr, netErr, s.engine.Close())}
	return changes, s.stopped.err
}

// reapLateContainer removes one that the engine was still creating for the dead host when this one began. It never
// ran, and the next start of any session tries again.
func (s *Session) reapLateContainer(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	st, _ := s.now()
	_ = session.RemoveContainers(ctx, s.engine, session.In(st.policy.Dirs.State), s.record.Meta().ID)
}

// SaveCommits puts the session's commits where they outlast a crash. It costs nothing when there are no new ones.
func (s *Session) SaveCommits(ctx context.Context) {
	st, c := s.now()
	select {
	case <-c.started:
		s.capture(ctx, st, c)
	default:
	}
}

// capture has a container that has started, if it still runs, bundle the session's new commits.
func (s *Session) capture(ctx context.Context, st stage, c *container) {
	if c.err != nil || !c.alive() {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	// Stop makes up for a capture that its caller gave up on.
	if err := st.workspace.Capture(bounded, c.link); err != nil && ctx.Err() == nil && !s.toldOfCommits.Swap(true) {
		s.sink.Warn("the session's commits could not be saved: " + err.Error())
	}
}

// finish notes the changes. It cleans up only if the container is known to be quiet.
func (s *Session) finish(ctx context.Context, ws *workspace.Workspace, quiet bool) (changes *workspace.Changes, err error) {
	if quiet {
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
