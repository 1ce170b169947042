package link

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

var errSilent = errors.New("the guest did not answer")

// timeouts say how long the host waits for the guest.
type timeouts struct {
	// answer is for a call that has no timeout of its own.
	answer time.Duration
	// stall is for the greeting, and for one write to be read.
	stall time.Duration
	// grace comes on top of a timeout, or after the caller has given up.
	grace time.Duration
}

// progress tells a watchdog when a delay is the host's own. It counts up before and after each event that the Sink
// gets, so it is odd while the Sink has one.
type progress struct{ atomic.Uint64 }

func (p *progress) deliver(emit func()) {
	p.Add(1)
	defer p.Add(1)
	emit()
}

// watch starts a watchdog. When limit has passed (zero is no limit) or ctx has ended, the guest has a time of grace left.
// If stop is not called by the end of that, the link is ended.
//
// The grace is counted in ticks, so that neither a suspended host nor a blocked Sink uses it up.
func (l *Link) watch(ctx context.Context, limit time.Duration, p *progress) (stop func()) {
	const ticks = 20
	stopped := make(chan struct{})
	countDown := func() {
		ticker := time.NewTicker(l.timeouts.grace / ticks)
		defer ticker.Stop()
		var last uint64
		for left := ticks; left > 0; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			now := p.Load()
			sinkIsBlocked := now%2 == 1 && now == last
			if !sinkIsBlocked {
				left--
			}
			last = now
		}
		l.session.Fail(errSilent)
	}
	unwatch := context.AfterFunc(ctx, countDown)
	disarm := func() bool { return false }
	if limit > 0 {
		disarm = time.AfterFunc(limit, countDown).Stop
	}
	return func() {
		unwatch()
		disarm()
		close(stopped)
	}
}
