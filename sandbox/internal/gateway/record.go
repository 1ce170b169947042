package gateway

import (
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
)

// Bounds on the journal's growth. Connections past them are still counted, in totals.
const (
	allowedBurst = 4096
	allowedEvery = 100 * time.Millisecond
	refusedBurst = 256
	refusedEvery = time.Second
	// The first connection to each of this many hosts is recorded by itself, whatever the rate.
	maxRecordedHosts = 1024
	// Totals are written after this long, and after twice as long each time.
	firstTotals = 5 * time.Second

	otherHosts = "(other hosts)"
)

// bucket is a token bucket. It holds burst tokens, and gets one back each time that every passes.
type bucket struct {
	burst int
	every time.Duration
	full  time.Time // when all the tokens that were taken will have come back
}

// ready reports whether there is a token.
func (b *bucket) ready() bool { return time.Until(b.full) <= time.Duration(b.burst-1)*b.every }

// take takes a token, and reports whether there was one.
func (b *bucket) take() bool {
	if !b.ready() {
		return false
	}
	if now := time.Now(); b.full.Before(now) {
		b.full = now
	}
	b.full = b.full.Add(b.every)
	return true
}

// recorder emits an event for each connection, and totals for a flood of them.
type recorder struct {
	sink event.Sink

	mu sync.Mutex
	// The two are apart so that a flood of refusals cannot hide a connection that went through.
	allowed, refused ledger
	// timer writes the totals, and is nil while there are none. delay is the length of the next one.
	timer *time.Timer
	delay time.Duration
	// announced has the hosts whose first connection has been recorded as it opened.
	announced map[string]bool
}

// ledger limits the records of one kind, and sums up the connections past that limit.
type ledger struct {
	budget bucket
	// hosts holds the running total of each host.
	hosts map[string]*event.Network
}

func newRecorder(sink event.Sink) *recorder {
	return &recorder{
		sink:    sink,
		allowed: ledger{bucket{burst: allowedBurst, every: allowedEvery}, map[string]*event.Network{}},
		refused: ledger{bucket{burst: refusedBurst, every: refusedEvery}, map[string]*event.Network{}},
		delay:   firstTotals,

		announced: map[string]bool{},
	}
}

// announce emits n if its host is new, so that a crash cannot hide a host that was contacted. It holds the lock
// meanwhile, or a second connection could get ahead of the record.
func (r *recorder) announce(n event.Network) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.announced[n.Host] && len(r.announced) < maxRecordedHosts {
		r.announced[n.Host] = true
		r.sink.Emit(n)
	}
}

func (r *recorder) record(n event.Network) {
	if !r.fold(n) {
		r.sink.Emit(n)
	}
}

// fold reports whether n is past the limit on records. It has then been added to its host's total.
func (r *recorder) fold(n event.Network) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &r.refused
	if n.Allowed {
		l = &r.allowed
	}
	first := l.hosts[n.Host] == nil && len(l.hosts) < maxRecordedHosts
	if first {
		l.hosts[n.Host] = &event.Network{}
	}
	if l.budget.take() || first {
		return false
	}
	if l.hosts[n.Host] == nil {
		// There are too many hosts to keep a total for each. What is particular to this one is dropped.
		n.Host = otherHosts
		n.Flag, n.Command, n.Reason = "", "", ""
		n.Method, n.URL = "", ""
		if l.hosts[otherHosts] == nil {
			l.hosts[otherHosts] = &event.Network{}
		}
	}
	sum := l.hosts[n.Host]
	if sum.Count > 0 && sum.Process != n.Process {
		n.Process = event.Caller{}
	}
	n.Sent += sum.Sent
	n.Received += sum.Received
	n.Count = sum.Count + 1
	*sum = n
	if r.timer == nil {
		r.timer = time.AfterFunc(r.delay, r.flush)
		r.delay *= 2
	}
	return true
}

// flush emits under the lock, so that when it returns no earlier flush is still at work.
func (r *recorder) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer == nil {
		return
	}
	r.timer.Stop()
	r.timer = nil
	for _, l := range []*ledger{&r.allowed, &r.refused} {
		for _, sum := range l.hosts {
			if sum.Count > 0 {
				r.sink.Emit(*sum)
				*sum = event.Network{}
			}
		}
	}
}
