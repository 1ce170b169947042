// Package bounded has writers that keep only so much, for output whose size an untrusted party decides. It runs on
// the host, and imports only the standard library so that the guest could link it too.
package bounded

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"
)

// ErrTooLarge means that a Writer was given more than its limit.
var ErrTooLarge = errors.New("too much output")

// Writer passes the first Limit bytes on to W, and then fails with ErrTooLarge.
type Writer struct {
	W     io.Writer
	Limit int64

	written  int64
	exceeded bool
}

func (w *Writer) Write(data []byte) (int, error) {
	fits := min(int64(len(data)), w.Limit-w.written)
	n, err := w.W.Write(data[:fits])
	w.written += int64(n)
	if err == nil && n < len(data) {
		w.exceeded = true
		return n, ErrTooLarge
	}
	return n, err
}

// Exceeded reports whether any bytes were refused.
func (w *Writer) Exceeded() bool { return w.exceeded }

// Head keeps the first Limit bytes, and discards the rest without an error.
type Head struct {
	Limit int

	kept []byte
}

func (h *Head) Write(data []byte) (int, error) {
	fits := min(len(data), h.Limit-len(h.kept))
	h.kept = append(h.kept, data[:fits]...)
	return len(data), nil
}

func (h *Head) String() string { return string(h.kept) }

// defaultTail is the limit of a Tail that sets none: enough for a program's last error messages.
const defaultTail = 8 << 10

// Tail keeps the last Limit bytes. It may be used from many goroutines.
type Tail struct {
	Limit int

	mu      sync.Mutex
	kept    []byte
	written int64
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	limit := cmp.Or(t.Limit, defaultTail)
	t.written += int64(len(data))
	t.kept = append(t.kept, last(data, limit)...)
	t.kept = last(t.kept, limit)
	return len(data), nil
}

// Exceeded reports whether any bytes were discarded.
func (t *Tail) Exceeded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written > int64(len(t.kept))
}

// String returns valid UTF-8, even if the limit fell inside a character.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.kept), "\uFFFD")
}

func last(data []byte, n int) []byte { return data[max(0, len(data)-n):] }
