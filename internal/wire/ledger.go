package wire

import (
	"context"
	"fmt"
	"sync"
)

// ledger follows every stream from its opening until both sides have closed it. It bounds their number, and tells of
// the peer's close at once, which yamux tells only to a reader that has read everything else.
type ledger struct {
	// alive ends with the session.
	alive context.Context
	// parity is 1 if the streams that we open have odd ids, and 0 if they have even ones.
	parity uint32
	// slots holds a token for each stream that we have opened.
	slots chan struct{}

	mu      sync.Mutex
	entries map[uint32]*entry
	// peerRoom is how many more streams the peer may open.
	peerRoom int
}

type entry struct {
	// ctx ends when the peer closes the stream.
	ctx                context.Context
	cancel             context.CancelFunc
	closed, peerClosed bool
}

func (l *ledger) lookup(id uint32) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[id]
}

// sent notes a packet of ours, before it leaves.
func (l *ledger) sent(p *packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := l.entries[p.stream()]; {
	case p.flags()&flagOpen != 0:
		l.add(p.stream())
	case p.flags()&flagClose != 0 && e != nil:
		e.closed = true
		l.removeIfClosed(p.stream(), e)
	}
}

// received notes a packet of the peer's, and says whether anybody still has a use for it.
func (l *ledger) received(p *packet) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := p.stream()
	switch e := l.entries[id]; {
	case p.flags() == flagOpen:
		if e != nil || id%2 == l.parity {
			return false, fmt.Errorf("%w: stream %d is not the peer's to open", ErrProtocol, id)
		}
		if l.peerRoom == 0 {
			return false, fmt.Errorf("%w: too many streams", ErrProtocol)
		}
		l.peerRoom--
		l.add(id)
	case e == nil || e.peerClosed:
		return false, nil
	case p.flags() == flagClose:
		e.peerClosed = true
		e.cancel()
		l.removeIfClosed(id, e)
	case e.closed && p.kind() == packetData:
		return false, nil
	}
	return true, nil
}

func (l *ledger) add(id uint32) {
	e := &entry{}
	e.ctx, e.cancel = context.WithCancel(l.alive)
	l.entries[id] = e
}

// removeIfClosed forgets a stream that both sides have closed, which makes room for another.
func (l *ledger) removeIfClosed(id uint32, e *entry) {
	if !e.closed || !e.peerClosed {
		return
	}
	delete(l.entries, id)
	if id%2 == l.parity {
		<-l.slots
	} else {
		l.peerRoom++
	}
}
