package grep

import (
	"errors"
	"io"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// window slides over the text of a file. It is full until err is set, and from then on it ends in a line break.
type window struct {
	file     io.ReaderAt
	encoding plain.Encoding
	buf      []byte
	text     []byte
	err      error

	offset int64
	// decoded takes the place of file when that has a byte order mark or another encoding.
	decoded io.Reader
}

// start fills the window for the first time. Of a binary file it reads only the head.
func (w *window) start() error {
	w.fill(4 * plain.HeadSize)
	switch {
	case w.encoding.IsBinary(w.text):
		return ErrBinary
	case w.encoding.Converts(w.text):
		w.decoded = w.encoding.NewReader(w.file, w.text)
		w.text, w.err = nil, nil
	}
	w.advance(0)
	return nil
}

// advance drops the first n bytes and reads on.
func (w *window) advance(n int) {
	if n > 0 {
		kept := copy(w.buf[:cap(w.buf)], w.text[n:])
		w.text = w.buf[:kept]
	}
	if w.err == nil {
		w.fill(len(w.buf))
	}
	if w.err != nil && len(w.text) > 0 && w.text[len(w.text)-1] != '\n' {
		w.text = append(w.text, '\n')
	}
}

// fill reads until the window holds size bytes, or the text ends.
func (w *window) fill(size int) {
	free := w.buf[len(w.text):size]
	var n int
	if w.decoded == nil {
		n, w.err = w.file.ReadAt(free, w.offset)
		w.offset += int64(n)
	} else {
		n, w.err = io.ReadFull(w.decoded, free)
		if errors.Is(w.err, io.ErrUnexpectedEOF) {
			w.err = io.EOF
		}
	}
	w.text = w.buf[:len(w.text)+n]
}
