package wire

import (
	"io"
	"sync"
	"time"
)

// linger is how long the notice of a stream's opening or closing waits for data to travel with.
const linger = 2 * time.Millisecond

// batch joins yamux's small writes. Each write crosses the engine's attach proxy and wakes several processes, so a
// call costs one each way instead of four.
type batch struct {
	w      io.Writer
	ledger *ledger
	escape bool
	// stall, unless zero, is the longest that one write may take before fail is called.
	stall time.Duration
	fail  func(error)

	mu      sync.Mutex
	pending []byte
	owed    int // bytes of the current packet's body that are still to come
	timer   *time.Timer
}

// Write takes a packet's header or its body, which is how yamux writes.
func (b *batch) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.escape && len(p) > MaxChunk {
		// A large body is cheaper written by itself than copied.
		b.owed -= len(p)
		if err := b.flush(); err != nil {
			return 0, err
		}
		return len(p), b.send(p)
	}
	if b.escape {
		b.pending = appendEscaped(b.pending, p)
	} else {
		b.pending = append(b.pending, p...)
	}
	if b.owed > 0 { // p is a body, and completes its packet.
		b.owed -= len(p)
		return len(p), b.flush()
	}
	var head packet
	copy(head[:], p)
	b.owed = head.body()
	if b.owed > 0 { // The header waits for its body.
		return len(p), nil
	}
	if head.flags() == 0 { // The peer may be waiting for this room in its window.
		return len(p), b.flush()
	}
	// What is left is the notice that a stream opens, is accepted or closes.
	b.ledger.sent(&head)
	if b.timer == nil {
		b.timer = time.AfterFunc(linger, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			_ = b.flush() // fail has been told
		})
	}
	return len(p), nil
}

func (b *batch) flush() error {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	data := b.pending
	b.pending = b.pending[:0]
	return b.send(data)
}

func (b *batch) send(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if b.stall > 0 {
		watchdog := time.AfterFunc(b.stall, func() { b.fail(errStalled) })
		defer watchdog.Stop()
	}
	_, err := b.w.Write(data)
	if err != nil {
		b.fail(err)
	}
	return err
}
