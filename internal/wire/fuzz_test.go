package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", "plain", "\x10\x11", "\xf5\x00\xf5\x01", "\x10\xf5\x10", "a\xf5"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		escaped := appendEscaped(nil, data)
		if slices.Contains(escaped, detachByte) {
			t.Fatalf("%q holds the detach key", escaped)
		}
		plain := append([]byte{escapeByte, plainCode}, data...)
		for _, r := range []io.Reader{
			bytes.NewReader(escaped), iotest.OneByteReader(bytes.NewReader(escaped)),
			bytes.NewReader(plain), iotest.OneByteReader(bytes.NewReader(plain)),
		} {
			if got, err := io.ReadAll(&unescaper{r: r}); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%q came back as %q, %v", data, got, err)
			}
		}
		if got, _ := io.ReadAll(&unescaper{r: bytes.NewReader(data)}); len(got) > len(data) {
			t.Fatalf("%q grew to %q", data, got)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte(Frames{}.Add(KindStdout, []byte("hi")).Add(KindEnd).Add(KindReply, []byte(`{"exit_code":1}`))))
	f.Add([]byte("\x02\xff\xff\xff\xff"))
	f.Add([]byte("\x09\x00\xff\x00\x00short"))
	f.Add([]byte("\x7f\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var again Frames
		for r := bufio.NewReader(bytes.NewReader(data)); ; {
			frame, err := readFrame(r, nil)
			if err != nil {
				break
			}
			if len(frame.Payload) > frame.Kind.limit() {
				t.Fatalf("a frame of kind %d has %d bytes", frame.Kind, len(frame.Payload))
			}
			again = again.Add(frame.Kind, frame.Payload)
		}
		if !bytes.HasPrefix(data, again) {
			t.Fatalf("%q was read as %q", data, again)
		}
	})
}

func rawPacket(kind byte, flags uint16, stream, length uint32) []byte {
	p := binary.BigEndian.AppendUint16([]byte{0, kind}, flags)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(p, stream), length)
}

type script struct {
	io.Reader
	io.Writer
}

func (script) Close() error { return nil }

// FuzzSession has the host read anything from the guest. It must end by itself, within its bound on streams.
func FuzzSession(f *testing.F) {
	open, data := rawPacket(packetWindow, flagOpen, 2, 0), []byte(Frames{}.Add(KindData, []byte("hello")))
	shut := rawPacket(packetWindow, flagClose, 2, 0)
	f.Add(slices.Concat(open, rawPacket(packetData, 0, 2, uint32(len(data))), data, shut))
	f.Add(slices.Concat(open, shut, shut, open))
	f.Add(slices.Concat(open, rawPacket(packetWindow, 0, 2, 1<<32-1), rawPacket(packetWindow, flagAccept, 2, 0)))
	f.Add(slices.Concat(open, rawPacket(packetData, 0, 2, 1<<31)))
	f.Add(rawPacket(2, flagOpen, 0, 7))
	f.Fuzz(func(t *testing.T, input []byte) {
		host := Host(script{bytes.NewReader(input), io.Discard}, time.Minute)
		var served sync.WaitGroup
		for stream, err := host.Accept(); err == nil; stream, err = host.Accept() {
			served.Go(func() {
				conn := stream.Conn()
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			})
		}
		served.Wait()
		host.Close()
		host.ledger.mu.Lock()
		defer host.ledger.mu.Unlock()
		if n := len(host.ledger.entries); n > MaxGuestStreams {
			t.Errorf("%d streams", n)
		}
	})
}
