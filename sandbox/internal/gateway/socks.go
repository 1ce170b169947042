package gateway

import (
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/sandbox/sandbox/internal/hostrule"
)

// The numbers of RFC 1928.
const (
	socksVersion = 5

	socksNoAuth   = 0
	socksNoMethod = 0xff

	socksConnect = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4

	socksGranted     = 0
	socksFailed      = 1
	socksNotAllowed  = 2
	socksUnreachable = 4
)

func (g *Gateway) serveSOCKS(c *client) {
	c.readWithin(headTimeout)
	in := socksReader{r: c}
	in.next(1) // Serve has seen the version.
	methods := in.counted()
	if in.failed || !slices.Contains(methods, socksNoAuth) {
		_ = g.reject(protocolSOCKS, malformed("the SOCKS5 client must offer to go without authentication"))
		_, _ = c.Write([]byte{socksVersion, socksNoMethod})
		return
	}
	if _, err := c.Write([]byte{socksVersion, socksNoAuth}); err != nil {
		return
	}
	t, r := in.request()
	if r != nil {
		_ = g.reject(protocolSOCKS, r)
		_ = socksReply(c, socksFailed)
		return
	}
	c.readWithin(0)
	r = g.tunnel(c, t, protocolSOCKS, func(w io.Writer) error { return socksReply(w, socksGranted) })
	switch {
	case r == nil:
	case r.status == http.StatusBadGateway:
		_ = socksReply(c, socksUnreachable)
	default:
		_ = socksReply(c, socksNotAllowed)
	}
}

func socksReply(w io.Writer, code byte) error {
	_, err := w.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0})
	return err
}

// socksReader yields zeros once a read has failed.
type socksReader struct {
	r      io.Reader
	failed bool
}

func (s *socksReader) next(n int) []byte {
	b := make([]byte, n)
	if !s.failed {
		_, err := io.ReadFull(s.r, b)
		s.failed = err != nil
	}
	return b
}

// counted reads one byte of length, and then that many bytes.
func (s *socksReader) counted() []byte { return s.next(int(s.next(1)[0])) }

func (s *socksReader) request() (hostrule.Target, *refusal) {
	head := s.next(4)
	version, command, addressType := head[0], head[1], head[3]
	var host string
	switch addressType {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(s.next(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(s.next(16))).String()
	case socksName:
		host = string(s.counted())
	default:
		s.failed = true
	}
	port := binary.BigEndian.Uint16(s.next(2))
	switch {
	case s.failed || version != socksVersion:
		return hostrule.Target{}, malformed("the request is not valid SOCKS5")
	case command != socksConnect:
		return hostrule.Target{}, malformed("SOCKS5 is for outgoing TCP only")
	}
	return parseTarget(net.JoinHostPort(host, strconv.Itoa(int(port))), 0)
}
