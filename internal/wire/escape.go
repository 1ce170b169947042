package wire

import (
	"bytes"
	"fmt"
	"io"
)

// Podman ends an attach when it reads its detach keys, 0x10 then 0x11, so the first never travels towards the guest.
// It is sent as escapeByte and detachCode; escapeByte itself, which no UTF-8 text holds, as escapeByte and escapeCode.
// That costs a tenth of a download's time, so on other engines the host begins with escapeByte and plainCode, which ends
// escaping.
const (
	detachByte = 0x10
	escapeByte = 0xf5

	detachCode = 0
	escapeCode = 1
	plainCode  = 2
)

// transparent reports whether conn says that it passes every byte on, as an engine's Container can.
func transparent(conn io.Writer) bool {
	c, ok := conn.(interface{ Transparent() bool })
	return ok && c.Transparent()
}

// appendEscaped appends src to dst with the two special bytes escaped. It keeps the next place of each, so that src is
// searched only once for either.
func appendEscaped(dst, src []byte) []byte {
	index := func(from int, c byte) int {
		if i := bytes.IndexByte(src[from:], c); i >= 0 {
			return from + i
		}
		return len(src)
	}
	done := 0
	nextDetach, nextEscape := index(0, detachByte), index(0, escapeByte)
	for {
		next := min(nextDetach, nextEscape)
		dst = append(dst, src[done:next]...)
		done = next + 1
		switch next {
		case len(src):
			return dst
		case nextDetach:
			dst = append(dst, escapeByte, detachCode)
			nextDetach = index(done, detachByte)
		default:
			dst = append(dst, escapeByte, escapeCode)
			nextEscape = index(done, escapeByte)
		}
	}
}

// unescaper undoes appendEscaped, wherever the reads happen to be cut.
type unescaper struct {
	r io.Reader
	// escaped says that the last byte was escapeByte, and plain that escaping has ended.
	escaped, plain bool
}

func (u *unescaper) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if u.plain {
		return n, err
	}
	// The bytes are decoded in place: p[:kept] is done, and rest is still to do.
	kept, rest := 0, p[:n]
	for len(rest) > 0 {
		if !u.escaped {
			var literal []byte
			literal, rest, u.escaped = bytes.Cut(rest, []byte{escapeByte})
			kept += copy(p[kept:], literal)
			continue
		}
		switch code := rest[0]; code {
		case detachCode:
			p[kept] = detachByte
		case escapeCode:
			p[kept] = escapeByte
		case plainCode:
			u.plain = true
			return kept + copy(p[kept:], rest[1:]), err
		default:
			return kept, fmt.Errorf("%w: bad escape %#x", ErrProtocol, code)
		}
		kept++
		rest = rest[1:]
		u.escaped = false
	}
	return kept, err
}
