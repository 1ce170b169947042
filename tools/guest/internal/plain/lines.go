package plain

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

// Lines reads text a line at a time, in the same small memory however long the text or its lines are.
type Lines struct {
	r *bufio.Reader
	// passed counts the line breaks that have been read.
	passed int
	// inLine is set when the reader stands in the middle of line passed+1.
	inLine bool
}

// NewLines reads from r.
func NewLines(r io.Reader) *Lines { return &Lines{r: bufio.NewReaderSize(r, 32<<10)} }

// Count is the number of lines that have been read or skipped, wholly or in part.
func (l *Lines) Count() int {
	if l.inLine {
		return l.passed + 1
	}
	return l.passed
}

// SkipTo moves forward to the start of line n, counting from 1. It returns io.EOF if the text has no such line.
func (l *Lines) SkipTo(ctx context.Context, n int) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := l.r.Peek(1); err != nil {
			return err
		}
		if l.passed >= n-1 {
			return nil
		}
		chunk, _ := l.r.Peek(l.r.Buffered())
		end := len(chunk)
		if count := bytes.Count(chunk, []byte{'\n'}); l.passed+count < n-1 {
			l.passed += count
		} else {
			// Line n starts in this chunk, or right after it.
			for end = 0; l.passed < n-1; l.passed++ {
				end += bytes.IndexByte(chunk[end:], '\n') + 1
			}
		}
		l.inLine = chunk[end-1] != '\n'
		_, _ = l.r.Discard(end) // these bytes are buffered
	}
}

// Append adds the next line, with its ending, to dst. Of a line longer than limit it adds the first part and reports
// that it was cut; only SkipTo can go on from there. At the end of the text it returns io.EOF.
func (l *Lines) Append(dst []byte, limit int) (_ []byte, cut bool, err error) {
	start := len(dst)
	for {
		part, err := l.r.ReadSlice('\n')
		if len(part) > 0 {
			l.inLine = err != nil
			if !l.inLine {
				l.passed++
			}
		}
		dst = append(dst, part...)
		switch {
		case len(dst)-start > limit:
			return dst[:start+len(WholeRunes(dst[start:start+limit]))], true, nil
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(dst) > start:
			return dst, false, nil
		default:
			return dst, false, err
		}
	}
}
