package wire

import (
	"bufio"
	"fmt"
	"io"
	"slices"
)

// packetFilter stands between the peer and yamux, which trusts its peer: it starts a goroutine for every ping, keeps any
// number of streams, and holds a stream's lock while it waits for the rest of a packet. Only whole, regular packets
// for streams in the ledger get through.
type packetFilter struct {
	r      *bufio.Reader
	ledger *ledger
	window uint32
	buf    []byte
	unread []byte
}

func (f *packetFilter) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *packetFilter) next() error {
	var head packet
	if _, err := io.ReadFull(f.r, head[:]); err != nil {
		return err
	}
	if !head.regular(f.window) {
		return fmt.Errorf("%w: packet %q", ErrProtocol, head[:])
	}
	f.buf = append(f.buf[:0], head[:]...)
	f.buf = slices.Grow(f.buf, head.body())[:len(head)+head.body()]
	if _, err := io.ReadFull(f.r, f.buf[len(head):]); err != nil {
		return err
	}
	useful, err := f.ledger.received(&head)
	if useful {
		f.unread = f.buf
	}
	return err
}
