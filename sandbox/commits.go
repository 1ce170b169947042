package sandbox

import (
	"context"
	"time"
)

// captureTimeout bounds the saving of commits, which a hostile container could drag out for ever.
const captureTimeout = 2 * time.Minute

// SaveCommits puts the session's commits where they outlast a crash. It costs nothing when there are no new ones.
func (s *Session) SaveCommits(ctx context.Context) {
	st, c := s.current()
	if c.startIsOver() {
		s.captureCommits(ctx, st, c)
	}
}

// captureCommits has a container that has started, if it still runs, bundle the session's new commits.
func (s *Session) captureCommits(ctx context.Context, st stage, c *container) {
	if c.err != nil || !c.alive() {
		return
	}
	limited, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	err := st.workspace.Capture(limited, c.link)
	// If the caller gave up, there is nothing to report: Stop captures the commits again.
	if err == nil || ctx.Err() != nil {
		return
	}
	if !s.warnedOfCommits.Swap(true) {
		s.sink.Warn("the session's commits could not be saved: " + err.Error())
	}
}
