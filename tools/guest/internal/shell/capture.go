package shell

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// What the model sees of one stream, in bytes, and how much of the rest is kept in files.
const (
	headSize  = 16_000
	tailSize  = 24_000
	maxSpill  = 256 << 20
	maxSpills = 8
)

// spills makes the files for long output, and removes the oldest so that they cannot fill the disk.
type spills struct {
	dir   string
	mu    sync.Mutex
	paths []string
}

func (s *spills) create() (*os.File, error) {
	file, err := os.CreateTemp(s.dir, "sandbox-output-*.txt")
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths = append(s.paths, file.Name())
	if len(s.paths) > maxSpills {
		_ = os.Remove(s.paths[0]) // a command may have cleaned up already
		s.paths = s.paths[1:]
	}
	return file, nil
}

// capture keeps the head and tail of a stream in memory, and all of a long one in a file.
type capture struct {
	spills *spills
	// kept is everything until there is too much, and then the head followed by at least the tail.
	kept []byte
	// total counts the bytes that were written, and saved those of them that are in file.
	total, saved int64
	file         *os.File
	// err is why the file could not be made or written.
	err error
}

func (c *capture) write(data []byte) {
	c.total += int64(len(data))
	c.kept = append(c.kept, data...)
	if c.file != nil {
		c.save(data)
	} else if c.total > headSize+tailSize {
		c.spill()
	}
	// The tail may grow to several times its size, so that it is seldom moved.
	if len(c.kept) > headSize+8*tailSize {
		c.kept = append(c.kept[:headSize], c.kept[len(c.kept)-tailSize:]...)
	}
}

// spill starts the file with all that has come so far, unless that has been tried.
func (c *capture) spill() {
	if c.file == nil && c.err == nil {
		c.file, c.err = c.spills.create()
		c.save(c.kept)
	}
}

func (c *capture) save(data []byte) {
	if c.err == nil && c.saved < maxSpill {
		var n int
		n, c.err = c.file.Write(data[:min(int64(len(data)), maxSpill-c.saved)])
		c.saved += int64(n)
	}
}

// take returns the text so far, and starts afresh.
func (c *capture) take() string {
	defer func() {
		_ = c.file.Close()
		*c = capture{spills: c.spills}
	}()
	if c.total <= headSize+tailSize {
		if text := spell(c.kept); len(text) <= headSize+tailSize {
			return text
		}
	}
	c.spill()
	// Spelling makes text longer, so each end is cut before it and again after it.
	head := plain.WholeRunes(c.kept[:min(len(c.kept), headSize)])
	tail := plain.FromRuneStart(c.kept[max(len(c.kept)-tailSize, 0):])
	start := toLastLineBreak(plain.Head(spell(head), headSize))
	end := fromFirstLineBreak(plain.Tail(spell(tail), tailSize))
	return fmt.Sprintf("%s\n[... the middle of %d bytes is left out; %s ...]\n%s", start, c.total, c.where(), end)
}

// maxPartialLine is how much of a line that was cut may be dropped, since whole lines read better.
const maxPartialLine = 500

func toLastLineBreak(head string) string {
	i := strings.LastIndexByte(head, '\n')
	if i < 0 || len(head)-i >= maxPartialLine {
		return head
	}
	return head[:i]
}

func fromFirstLineBreak(tail string) string {
	partial, rest, found := strings.Cut(tail, "\n")
	if !found || len(partial) >= maxPartialLine {
		return tail
	}
	return rest
}

// where tells the model where the whole output is.
func (c *capture) where() string {
	switch {
	case c.saved == 0:
		return fmt.Sprintf("it could not be saved: %v", c.err)
	case c.saved < c.total:
		return fmt.Sprintf("the first %d are in %s", c.saved, c.file.Name())
	default:
		return "all of it is in " + c.file.Name()
	}
}

// spell writes NUL and the bytes that are not UTF-8 as \xNN.
func spell(data []byte) string {
	var b strings.Builder
	b.Grow(len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, data[0])
		} else {
			b.Write(data[:size])
		}
		data = data[size:]
	}
	return b.String()
}
