package gateway

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

// opening is what a client says first in a tunnel.
type opening struct {
	kind openingKind
	// For TLS: the name in the hello, if any, or why the hello cannot be read.
	serverName string
	err        error
}

type openingKind int

const (
	opensNever openingKind = iota // the client left, or stayed silent
	opensTLS
	opensHTTP
	opensSSH
	opensOther
)

// The numbers of RFC 8446.
const (
	tlsChangeCipherSpec = 20
	tlsHandshake        = 22
	tlsApplicationData  = 23
	tlsRecordHeader     = 5
	tlsClientHello      = 1
	tlsServerName       = 0
	tlsHostName         = 0
	// maxTLSMajor is the highest first byte of a record's version that is taken for TLS. Every real one is 3.
	maxTLSMajor = 0x0f
)

// opening waits for as much as it takes to tell the protocol, and consumes nothing. When strict, whatever is neither
// TLS nor SSH has to pass as HTTP.
func (c *client) opening(strict bool) opening {
	seen := 0
	for {
		data, err := c.peekPast(seen)
		if errors.Is(err, io.EOF) && !strict {
			return opening{kind: opensOther}
		}
		if err != nil {
			return opening{kind: opensNever}
		}
		seen = len(data)
		// Servers overlook odd versions, and other records before the hello, so those count as TLS too.
		if data[0] >= tlsChangeCipherSpec && data[0] <= tlsApplicationData {
			if seen == 1 {
				continue
			}
			if data[1] <= maxTLSMajor {
				name, err := c.serverName()
				return opening{kind: opensTLS, serverName: name, err: err}
			}
		}
		isSSH, maybeSSH := startsWith(data, "SSH-")
		isHTTP, maybeHTTP := startsWith(data, "GET /", "HEAD /", "POST /", "PUT /", "PATCH /", "DELETE /", "OPTIONS /")
		switch {
		case isSSH:
			return opening{kind: opensSSH}
		case maybeSSH || maybeHTTP:
			// Wait for more bytes.
		case isHTTP || strict:
			return opening{kind: opensHTTP}
		default:
			return opening{kind: opensOther}
		}
	}
}

// startsWith reports whether data starts with one of the prefixes, or else whether it still may.
func startsWith(data []byte, prefixes ...string) (does, may bool) {
	for _, p := range prefixes {
		if bytes.HasPrefix(data, []byte(p)) {
			return true, false
		}
		if len(data) < len(p) && strings.HasPrefix(p, string(data)) {
			may = true
		}
	}
	return false, may
}

var errHello = errors.New("it is malformed, incomplete or over 32 KiB")

// serverName puts a ClientHello together from however many records carry it, and returns the name in it.
func (c *client) serverName() (string, error) {
	var message []byte
	// at is where the next record starts.
	at := 0
	for {
		data, err := c.in.Peek(at + tlsRecordHeader)
		if err != nil || data[at] != tlsHandshake {
			return "", errHello
		}
		// A record's header has its type, two bytes of version and two of length.
		length := int(binary.BigEndian.Uint16(data[at+3:]))
		start := at + tlsRecordHeader
		at = start + length
		data, err = c.in.Peek(at)
		if err != nil || length == 0 {
			return "", errHello
		}
		message = append(message, data[start:]...)
		if message[0] != tlsClientHello {
			return "", errHello
		}
		var hello cryptobyte.String
		afterType := cryptobyte.String(message[1:])
		if afterType.ReadUint24LengthPrefixed(&hello) {
			return helloName(hello)
		}
	}
}

// helloName returns the server name in a whole ClientHello, or "" if it has none. It refuses a hello with several names,
// since the server might pick another than we do.
func helloName(hello cryptobyte.String) (string, error) {
	extensions, ok := helloExtensions(hello)
	if !ok {
		return "", errHello
	}
	var name string
	for !extensions.Empty() {
		var kind uint16
		var body cryptobyte.String
		if !extensions.ReadUint16(&kind) || !extensions.ReadUint16LengthPrefixed(&body) {
			return "", errHello
		}
		if kind != tlsServerName {
			continue
		}
		if name != "" {
			return "", errHello
		}
		if name, ok = onlyName(body); !ok {
			return "", errHello
		}
	}
	return name, nil
}

// helloExtensions returns the last part of a hello, which old clients leave out.
func helloExtensions(hello cryptobyte.String) (extensions cryptobyte.String, ok bool) {
	const versionAndRandom = 2 + 32
	var sessionID, cipherSuites, compressions cryptobyte.String
	ok = hello.Skip(versionAndRandom) &&
		hello.ReadUint8LengthPrefixed(&sessionID) &&
		hello.ReadUint16LengthPrefixed(&cipherSuites) &&
		hello.ReadUint8LengthPrefixed(&compressions)
	if !ok || hello.Empty() {
		return nil, ok
	}
	ok = hello.ReadUint16LengthPrefixed(&extensions) && hello.Empty()
	return extensions, ok
}

// onlyName reads the extension server_name, which must list exactly one host name, and that not empty.
func onlyName(extension cryptobyte.String) (string, bool) {
	var list, name cryptobyte.String
	if !extension.ReadUint16LengthPrefixed(&list) || !extension.Empty() {
		return "", false
	}
	var kind uint8
	if !list.ReadUint8(&kind) || !list.ReadUint16LengthPrefixed(&name) || !list.Empty() {
		return "", false
	}
	return string(name), kind == tlsHostName && !name.Empty()
}
