package wire

import "encoding/binary"

// packet is the header of what yamux puts on the connection, as its specification lays it out.
type packet [12]byte

const (
	packetData   = 0
	packetWindow = 1

	flagOpen   = 1
	flagAccept = 2
	flagClose  = 4

	// How much of one stream may be unread. The host's is yamux's smallest, which bounds what a guest can make it
	// hold. The guest's is larger, so that a download does not wait for credit to cross the engine.
	hostWindow  = 256 << 10
	guestWindow = 2 << 20
)

func (p *packet) version() byte  { return p[0] }
func (p *packet) kind() byte     { return p[1] }
func (p *packet) flags() uint16  { return binary.BigEndian.Uint16(p[2:]) }
func (p *packet) stream() uint32 { return binary.BigEndian.Uint32(p[4:]) }
func (p *packet) length() uint32 { return binary.BigEndian.Uint32(p[8:]) }

// body is the number of bytes that follow the header.
func (p *packet) body() int {
	if p.kind() != packetData {
		return 0
	}
	return int(p.length())
}

// regular reports whether a Session could have sent p. It never pings, resets or says goodbye.
func (p *packet) regular(window uint32) bool {
	switch flags := p.flags(); {
	case p.version() != 0 || p.stream() == 0:
		return false
	case p.kind() == packetData:
		return flags == 0 && p.length() <= window
	default:
		return p.kind() == packetWindow && (flags == 0 || flags == flagOpen || flags == flagAccept || flags == flagClose)
	}
}
