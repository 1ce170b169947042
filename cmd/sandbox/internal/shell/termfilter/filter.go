// Package termfilter lets a hostile program draw on the user's terminal and do nothing else to it. It runs on the
// host. It parses the output and writes only text and the sequences that it knows, each one whole, so nothing depends
// on how a terminal reads a broken one. It assumes a terminal in UTF-8, and cannot keep a program from drawing a lie.
package termfilter

import (
	"io"
	"strings"
	"unicode/utf8"
)

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f

	// maxSequence is far more than any sequence that is let through needs.
	maxSequence = 128
)

type state int

const (
	inText    state = iota
	inEscape        // after ESC
	inControl       // after ESC [
	inString        // in the text of an OSC, DCS, APC, PM or SOS, all of which are dropped
)

// Writer filters one stream. It is for one goroutine at a time, together with the others of its Screen.
type Writer struct {
	screen *Screen
	to     io.Writer
	state  state
	// pending is an unfinished character in text, and otherwise what has followed the sequence's introducer.
	pending []byte
	out     []byte
}

// Writer returns a filter in front of to, one of the terminal's streams.
func (s *Screen) Writer(to io.Writer) *Writer { return &Writer{screen: s, to: to} }

func (w *Writer) Write(data []byte) (int, error) {
	w.out = w.out[:0]
	for _, c := range data {
		printableASCII := c >= ' ' && c < del
		if printableASCII && w.state == inText && len(w.pending) == 0 {
			w.out = append(w.out, c)
		} else {
			w.take(c)
		}
	}
	if len(w.out) > 0 {
		if _, err := w.to.Write(w.out); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// take handles any byte. Write has a shortcut for the commonest.
func (w *Writer) take(c byte) {
	if w.state == inText && len(w.pending) > 0 && utf8.RuneStart(c) {
		// A new character begins before the last was complete.
		w.endCharacter(utf8.RuneError)
	}
	switch {
	case c == esc:
		// This ends a string too. The terminator ESC \ is then one more sequence that is not let through.
		w.enter(inEscape)
	case c == can || c == sub:
		w.enter(inText)
	case w.state == inString:
		if c == bel {
			w.enter(inText)
		}
	case c < ' ' || c == del:
		w.out = w.screen.appendControl(w.out, c)
	case w.state == inText || c > del:
		if w.state != inText {
			w.enter(inText)
		}
		w.text(c)
	case w.state == inEscape:
		w.escape(c)
	case c < '@':
		// What is left is the inside of a control sequence. These bytes are its parameters.
		w.collect(c)
	default:
		// This is its final byte. A sequence that has filled the buffer was cut, and is dropped.
		if len(w.pending) < maxSequence {
			w.out = w.screen.appendCSI(w.out, string(w.pending), c)
		}
		w.enter(inText)
	}
}

func (w *Writer) enter(s state) {
	w.state = s
	w.pending = w.pending[:0]
}

func (w *Writer) collect(c byte) {
	if len(w.pending) < maxSequence {
		w.pending = append(w.pending, c)
	}
}

// text replaces what is not UTF-8, and the C1 controls, which are one-character spellings of ESC ] and its like.
func (w *Writer) text(c byte) {
	w.pending = append(w.pending, c)
	if !utf8.FullRune(w.pending) {
		return
	}
	r, _ := utf8.DecodeRune(w.pending)
	if r >= 0x80 && r <= 0x9f {
		r = utf8.RuneError
	}
	w.endCharacter(r)
}

// endCharacter writes r in place of the pending bytes.
func (w *Writer) endCharacter(r rune) {
	w.out = utf8.AppendRune(w.out, r)
	w.pending = w.pending[:0]
}

// stringIntroducers are the bytes after ESC that begin a string: OSC, DCS, APC, PM, SOS and the title of GNU screen.
const stringIntroducers = "]P_^Xk"

// escape takes a byte of a sequence that has begun with ESC.
func (w *Writer) escape(c byte) {
	first := len(w.pending) == 0
	switch {
	case c < '0':
		// An intermediate byte, such as the bracket of ESC ( B.
		w.collect(c)
	case first && c == '[':
		w.enter(inControl)
	case first && strings.IndexByte(stringIntroducers, c) >= 0:
		w.enter(inString)
	default:
		w.out = w.screen.appendEscape(w.out, string(append(w.pending, c)))
		w.enter(inText)
	}
}
