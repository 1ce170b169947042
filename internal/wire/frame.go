package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Kind says what a frame holds.
type Kind byte

// The kinds of frame. The comment on each Op gives their order.
const (
	KindRequest   Kind = iota + 1 // a Request
	KindReply                     // the JSON answer to it
	KindData                      // bytes of stdin or of a connection
	KindEnd                       // no more KindData follows
	KindStdout                    // bytes that a process printed
	KindStderr                    // likewise
	KindJobStdout                 // a job's number in four bytes, then what it printed
	KindJobStderr                 // likewise
	KindMedia                     // a MIME type, a zero byte and the data
	KindCancel                    // end the command, and answer with what there is
	KindExit                      // an Exit
	KindLog                       // a line for the container's log
	KindOOM                       // a line about a process that was killed for want of memory
	KindKillAll                   // from the host, a request; from the guest, word that it is done
	KindClient                    // a Client
	KindOpened                    // the host has made a Client's connection
	KindTrace                     // a Trace
)

// The largest payloads.
const (
	// MaxData bounds the bytes of a connection. A download pays for each frame with hand-overs between threads.
	MaxData = 128 << 10
	// MaxChunk bounds output.
	MaxChunk = 64 << 10
	// MaxReply bounds an answer's JSON.
	MaxReply = 8 << 20
	// MaxMessage bounds a request, the media of one result together, and the context files together.
	MaxMessage = 16 << 20
	// MaxNote bounds everything else.
	MaxNote = 4 << 10
)

const headerSize = 5 // the kind, and the payload's length in four bytes

// limit is the largest payload of a kind. It is -1 for an unknown one, so that no frame of that kind is read.
func (k Kind) limit() int {
	switch k {
	case KindReply:
		return MaxReply
	case KindRequest, KindMedia:
		return MaxMessage
	case KindData:
		return MaxData
	case KindStdout, KindStderr, KindJobStdout, KindJobStderr:
		return MaxChunk
	case KindExit, KindLog, KindOOM, KindClient:
		return MaxNote
	case KindTrace:
		return maxTrace
	case KindEnd, KindCancel, KindKillAll, KindOpened:
		return 0
	default:
		return -1
	}
}

// Frame is one frame as it was received.
type Frame struct {
	Kind    Kind
	Payload []byte
}

// Unexpected is the error for a frame that has no place where it came.
func (f Frame) Unexpected() error {
	return fmt.Errorf("%w: unexpected frame of kind %d", ErrProtocol, f.Kind)
}

// Decode reads the payload, which must be of this kind, as JSON. What the host decodes into holds no slice or map,
// since a few bytes for each element would grow into many.
func (f Frame) Decode(kind Kind, into any) error {
	if f.Kind != kind {
		return f.Unexpected()
	}
	if err := json.Unmarshal(f.Payload, into); err != nil {
		return fmt.Errorf("%w: %.200s", ErrProtocol, err.Error())
	}
	return nil
}

// Frames is any number of encoded frames, to be sent together.
type Frames []byte

// Add appends a frame whose payload is the parts, joined.
func (f Frames) Add(kind Kind, parts ...[]byte) Frames {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	f = slices.Grow(f, headerSize+size)
	f = append(f, byte(kind))
	f = binary.BigEndian.AppendUint32(f, uint32(size))
	for _, part := range parts {
		f = append(f, part...)
	}
	return f
}

// AddJSON appends a frame that holds one of this package's messages.
func (f Frames) AddJSON(kind Kind, message any) (Frames, error) {
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return f, err
	}
	if payload.Len() > kind.limit() {
		return f, fmt.Errorf("a message of %d bytes is past the limit of %d", payload.Len(), kind.limit())
	}
	return f.Add(kind, payload.Bytes()), nil
}

// readHeader consumes nothing unless it succeeds, so it can be tried again after a deadline.
func readHeader(r *bufio.Reader) (Kind, int, error) {
	head, err := r.Peek(headerSize)
	if err != nil {
		if len(head) > 0 {
			err = cutShort(err)
		}
		return 0, 0, err
	}
	kind, size := Kind(head[0]), int64(binary.BigEndian.Uint32(head[1:]))
	if size > int64(kind.limit()) {
		return 0, 0, fmt.Errorf("%w: frame of kind %d and %d bytes", ErrProtocol, kind, size)
	}
	_, err = r.Discard(headerSize)
	return kind, int(size), err
}

// readFrame reuses buf. Memory is spent as the payload arrives, not as it is announced.
func readFrame(r *bufio.Reader, buf []byte) (Frame, error) {
	kind, size, err := readHeader(r)
	if err != nil {
		return Frame{}, err
	}
	buf = buf[:0]
	for len(buf) < size {
		have := len(buf)
		more := min(size-have, max(3*have, MaxChunk))
		buf = slices.Grow(buf, more)[:have+more]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			return Frame{}, cutShort(err)
		}
	}
	return Frame{Kind: kind, Payload: buf}, nil
}

// cutShort is for an error in the middle of a frame or an entry, where the end of the stream is unexpected.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
