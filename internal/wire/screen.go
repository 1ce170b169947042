package wire

import (
	"bufio"
	"fmt"
	"io"
	"slices"
)

// screen stands between the peer and yamux, which trusts its peer: it starts a goroutine for every ping, keeps any
// number of streams, and holds a stream's lock while it waits for the rest of a packet. Only whole, regular packets
// for streams in the ledger get through.
type screen struct {
	r      *bufio.Reader
	ledger *ledger
	window uint32
	buf    []byte
	unread []byte
}

func (s *screen) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *screen) next() error {
	var head packet
	if _, err := io.ReadFull(s.r, head[:]); err != nil {
		return err
	}
	if !head.regular(s.window) {
		return fmt.Errorf("%w: packet %q", ErrProtocol, head[:])
	}
	size := len(head) + head.body()
	s.buf = slices.Grow(append(s.buf[:0], head[:]...), head.body())[:size]
	if _, err := io.ReadFull(s.r, s.buf[len(head):]); err != nil {
		return err
	}
	useful, err := s.ledger.received(&head)
	if useful {
		s.unread = s.buf
	}
	return err
}
