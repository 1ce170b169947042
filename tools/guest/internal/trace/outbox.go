//go:build linux

package trace

import (
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// Bounds on the record. docs/limits.md states them.
const (
	// One command may record so many programs, or so many bytes of them.
	maxPrograms = 10_000
	maxBytes    = 4 << 20
	// Beyond that, it may record so many that led to a connection or a sighting.
	maxChained = 500
	// maxWaiting bounds what waits for a host that is far behind.
	maxWaiting = 8 << 20

	// gatherTime lets a burst of programs travel together.
	gatherTime = 20 * time.Millisecond
)

// budget is what one command has put in the record. The outbox's lock guards it.
type budget struct {
	toolID                            string
	programs, bytes, chained, omitted int
}

// outbox holds what is on its way to the host. Adding to it never blocks.
type outbox struct {
	send func(wire.Frames)
	// sending keeps the frames in order.
	sending sync.Mutex

	mu      sync.Mutex
	waiting wire.Frames
	// exceeded has the budgets with omissions that the host has not heard of.
	exceeded         map[*budget]bool
	omittedSightings int
}

func newOutbox(send func(wire.Frames)) *outbox {
	return &outbox{send: send, exceeded: map[*budget]bool{}}
}

// add queues a trace, and returns its size. The caller holds the lock.
func (o *outbox) add(trace wire.Trace) int {
	before := len(o.waiting)
	if before == 0 {
		time.AfterFunc(gatherTime, o.flush)
	}
	o.waiting, _ = o.waiting.AddJSON(wire.KindTrace, trace) // Its texts are clipped, so it fits.
	return len(o.waiting) - before
}

// program records p, or counts it if its command has no room left.
func (o *outbox) program(p *program) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := p.budget
	if b.programs >= maxPrograms || b.bytes >= maxBytes || len(o.waiting) >= maxWaiting {
		b.omitted++
		o.exceeded[b] = true
		return
	}
	p.sent = true
	b.programs++
	b.bytes += o.add(wire.Trace{Program: &p.Program})
}

// chain records p and the programs above it, if they were left out. A flood then cannot hide who did something of note.
func (o *outbox) chain(p *program) {
	if p == nil {
		return
	}
	o.chain(p.from)
	o.mu.Lock()
	defer o.mu.Unlock()
	if b := p.budget; !p.sent && b.chained < maxChained {
		p.sent = true
		b.chained++
		b.omitted = max(b.omitted-1, 0)
		o.add(wire.Trace{Program: &p.Program})
	}
}

func (o *outbox) sighting(s wire.Sighting) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.add(wire.Trace{Sighting: &s})
}

func (o *outbox) omitSighting() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.omittedSightings++
}

// reportOmissions queues the counts of what has been left out since the last time.
func (o *outbox) reportOmissions() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for b := range o.exceeded {
		o.add(wire.Trace{Omission: &wire.Omission{ToolID: b.toolID, Programs: b.omitted}})
		b.omitted = 0
	}
	clear(o.exceeded)
	if o.omittedSightings > 0 {
		o.add(wire.Trace{Omission: &wire.Omission{Sightings: o.omittedSightings}})
		o.omittedSightings = 0
	}
}

func (o *outbox) flush() {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.mu.Lock()
	frames := o.waiting
	o.waiting = nil
	o.mu.Unlock()
	if len(frames) > 0 {
		o.send(frames)
	}
}
