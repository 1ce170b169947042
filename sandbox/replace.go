package sandbox

import (
	"context"
	"fmt"

	"github.com/sandbox/sandbox/internal/fault"
)

// liveContainer returns the session's container, after starting a new one if the last has died.
func (s *Session) liveContainer(ctx context.Context) (*container, error) {
	s.replacing.Lock()
	st, c := s.current()
	err := s.replaceIfEnded(ctx, st, c)
	_, c = s.current()
	s.replacing.Unlock()
	if err != nil {
		return nil, err
	}
	return c, c.wait(ctx)
}

// replaceIfEnded begins a new container if c has ended, or has failed to start. The caller holds s.replacing.
func (s *Session) replaceIfEnded(ctx context.Context, st stage, c *container) (err error) {
	if s.stopped != nil {
		return ErrClosed
	}
	if !c.startIsOver() {
		return nil
	}
	if c.err == nil && c.alive() {
		return nil
	}
	if c.err != nil && !c.reported {
		// This caller gets the error of the failed start. The next one tries again, as the engine may be back by then.
		c.reported = true
		return nil
	}
	if c.err == nil {
		exit, err := s.stop(c)
		// The engine may have been away when the container was first found dead.
		if err != nil && s.destroy(c) != nil {
			c.reported = true
			return fault.New(fault.Startup, fmt.Errorf("the container ended (%s), and cannot be replaced: %w", exit, err), engineHint)
		}
		if !c.retired {
			s.sink.Warn(fmt.Sprintf("the container ended (%s); starting a new one", exit))
		}
		s.notes.add(fmt.Sprintf("The container ended (%s) and a new one has started. The workspace and the home folder "+
			"are as they were; /tmp is empty and no background job is running.", exit))
		if len(st.services) > 0 {
			s.notes.add("The services have started anew too, without their data.")
		}
	}
	st.workspace.Close()
	if st.workspace, err = s.openWorkspace(ctx, st.policy); err != nil {
		return fault.Default(fault.Startup, err)
	}
	s.setCurrent(st, s.begin(st))
	return nil
}

// retire stops a container on purpose, keeping its commits. The caller holds s.replacing.
func (s *Session) retire(ctx context.Context, st stage, c *container) error {
	<-c.started
	if c.err != nil {
		return nil
	}
	c.retired = true
	refreshing, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	st.workspace.Refresh(refreshing) // A background job may just have committed.
	s.captureCommits(ctx, st, c)
	_, err := s.stop(c)
	return err
}
