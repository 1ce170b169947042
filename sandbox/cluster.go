package sandbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/profiles"
)

func (s *Session) onCluster() bool { return s.engine.Info().Name == engine.Kubernetes }

// limitStart bounds the start of a container. A cluster has bounds of its own, and may have to wait for room.
func (s *Session) limitStart(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.onCluster() {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, startTimeout)
}

// abandonStart ends a start that is still under way on a cluster, where it may go on without end.
func (s *Session) abandonStart(c *container) {
	if s.onCluster() && !c.startIsOver() {
		s.end()
	}
}

// reportDelay tells the user why a container does not start yet.
func (s *Session) reportDelay(delay engine.Delay) {
	s.sink.Notice(delay.Text)
	if delay.Quota && s.cfg.makeRoom != nil {
		s.cfg.makeRoom()
	}
}

// isWorthAVolume reports whether the session is likely to be continued, so that a cluster should keep its files. An entry
// of a batch is not, until somebody resumes it.
func (s *Session) isWorthAVolume() bool {
	shortLived := []session.Kind{session.KindSetup, session.KindCheck, session.KindVet}
	return s.cfg.Batch == "" && !slices.Contains(shortLived, s.cfg.Kind)
}

// giveUpVolume ends a pod whose volume did not take the files, and reports whether that is what happened.
func (s *Session) giveUpVolume(c *container, sendErr error) bool {
	pod, isPod := c.process.(engine.Claimant)
	if !isPod || !pod.HasVolume() || s.life.Err() != nil {
		return false
	}
	s.sink.Warn(fmt.Sprintf("the session's volume cannot be used, so all files are sent: %v. If it is full, raise `volume_size` under `kubernetes` in your profile.", sendErr))
	_ = c.link.Close()
	_ = c.process.Close()
	_ = s.engine.Remove(s.life, c.process.ID()) // A later start reaps what stays.
	return true
}

// freeQuota ends the session's container, so that its check finds room in a quota. Otherwise the sessions that fill one
// could all wait for their checks for ever. The next call gets a new container.
func (s *Session) freeQuota(ctx context.Context) {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	st, c := s.current()
	if s.stopped == nil && !c.retired {
		_ = s.retire(ctx, st, c) // The next call tries again, and reports it.
	}
}

// stayOnCluster copies the session's `kubernetes` settings into the profile that it switches to. It refuses a profile
// that has other ones, since a running session cannot move.
func (s *Session) stayOnCluster(from profiles.Profile, to *profiles.Profile) error {
	if !s.onCluster() {
		return nil
	}
	if to.Kubernetes != (profiles.Kubernetes{}) && to.Kubernetes != from.Kubernetes {
		return fault.New(fault.Usage, fmt.Errorf("the profile %s has other `kubernetes` settings than this session runs with", to.Name),
			"End the session, and continue it with --resume and --profile.")
	}
	to.Kubernetes = from.Kubernetes
	return nil
}

// TryFence returns the protocols by which the session's pod reaches a listener in another. fenced is false, and nothing
// is tried, where a container has no network interface. It is for this module's commands only.
func (s *Session) TryFence(ctx context.Context) (passed []string, fenced bool, err error) {
	c, err := s.liveContainer(ctx)
	if err != nil {
		return nil, false, err
	}
	pod, fenced := c.process.(engine.Fenced)
	if fenced {
		passed, err = pod.TryFence(ctx)
	}
	return passed, fenced, err
}
