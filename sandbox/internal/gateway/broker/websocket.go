package broker

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// The numbers of RFC 6455.
const (
	frameFinal     = 0x80
	frameExtension = 0x70
	frameOpcode    = 0x0f
	frameControl   = 0x08
	frameMasked    = 0x80
	continuation   = 0

	maxShortFrame = 125
	length16      = 126
	length64      = 127
)

var errFrame = errors.New("the server sent a WebSocket frame that cannot be searched")

// maskWebSocket masks the messages that follow a response that switches protocols. What the client sends passes as it is.
func (f *forms) maskWebSocket(resp *http.Response) error {
	server, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || !strings.EqualFold(resp.Header.Get("Upgrade"), "websocket") || resp.Header.Get("Sec-WebSocket-Extensions") != "" {
		return fmt.Errorf("it switches to something else than a plain WebSocket, so %w", ErrUnreadable)
	}
	f.maskHeader(resp.Header)
	masked, out := io.Pipe()
	go func() {
		frames := &frameCopier{forms: f, in: bufio.NewReader(server), out: out}
		out.CloseWithError(frames.copyMessages())
	}()
	resp.Body = &maskedSocket{PipeReader: masked, server: server}
	return nil
}

type maskedSocket struct {
	*io.PipeReader
	server io.WriteCloser
}

func (s *maskedSocket) Write(p []byte) (int, error) { return s.server.Write(p) }
func (s *maskedSocket) Close() error                { return errors.Join(s.PipeReader.Close(), s.server.Close()) }

// frameCopier passes a server's frames on. As a reader it yields the payload of the current message, however many
// frames carry it, so that a value is found across them.
type frameCopier struct {
	forms *forms
	in    *bufio.Reader
	out   io.Writer
	// head is the first byte of the current data frame, and left is how much of its payload is unread.
	head byte
	left uint64
}

// copyMessages writes each message out masked, in frames of its own making, until the server's stream ends.
func (c *frameCopier) copyMessages() error {
	buf := make([]byte, 32<<10)
	for {
		if err := c.nextDataFrame(); err != nil {
			return err
		}
		opcode := c.head & frameOpcode
		message := c.forms.reader(c)
		for final := false; !final; {
			n, err := message.Read(buf)
			final = errors.Is(err, io.EOF)
			if final {
				opcode |= frameFinal
			} else if err != nil {
				return err
			}
			if err := c.writeFrame(opcode, buf[:n]); err != nil {
				return err
			}
			opcode = continuation
		}
	}
}

func (c *frameCopier) Read(p []byte) (int, error) {
	if c.left == 0 && c.head&frameFinal == 0 {
		if err := c.nextDataFrame(); err != nil {
			return 0, io.ErrUnexpectedEOF
		}
	}
	n, err := c.in.Read(p[:min(uint64(len(p)), c.left)])
	c.left -= uint64(n)
	switch {
	case c.left == 0 && c.head&frameFinal != 0:
		return n, io.EOF
	case err != nil:
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}

// nextDataFrame reads up to the payload of a data frame, and passes on the control frames before it.
func (c *frameCopier) nextDataFrame() error {
	for {
		head, length, err := c.readHead()
		if err != nil {
			return err
		}
		if head&frameControl == 0 {
			c.head, c.left = head, length
			return nil
		}
		if length > maxShortFrame {
			return errFrame
		}
		payload := make([]byte, length)
		if _, err := io.ReadFull(c.in, payload); err != nil {
			return err
		}
		if err := c.writeFrame(head, []byte(c.forms.mask(string(payload)))); err != nil {
			return err
		}
	}
}

func (c *frameCopier) readHead() (head byte, length uint64, err error) {
	var start [2]byte
	if _, err := io.ReadFull(c.in, start[:]); err != nil {
		return 0, 0, err
	}
	if start[0]&frameExtension != 0 || start[1]&frameMasked != 0 {
		return 0, 0, errFrame
	}
	// The length has 7, 16 or 64 bits. Each is put at the low end of a 64-bit number.
	var long [8]byte
	switch start[1] {
	case length16:
		_, err = io.ReadFull(c.in, long[6:])
	case length64:
		_, err = io.ReadFull(c.in, long[:])
	default:
		long[7] = start[1]
	}
	return start[0], binary.BigEndian.Uint64(long[:]), err
}

// writeFrame takes a payload of less than 64 KiB.
func (c *frameCopier) writeFrame(head byte, payload []byte) error {
	frame := []byte{head, byte(len(payload))}
	if len(payload) > maxShortFrame {
		frame = binary.BigEndian.AppendUint16([]byte{head, length16}, uint16(len(payload)))
	}
	_, err := c.out.Write(append(frame, payload...))
	return err
}
