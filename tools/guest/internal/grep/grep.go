// Package grep finds the lines of a file that match a regular expression. It runs in the guest, where neither the
// pattern nor the file can be trusted: time is linear in the file, and memory does not depend on the file at all.
package grep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

const (
	// MaxLine is how much of a matching line is kept.
	MaxLine = 400

	maxPattern      = 4096
	maxInstructions = 20000 // the automaton keeps them in 16 bits
	bufferSize      = 128 << 10
)

// Pattern is a compiled expression. It can be shared.
type Pattern struct {
	prog    *syntax.Prog
	needles []needle
}

// Compile reads an expression in the syntax of package regexp.
func Compile(expr string) (*Pattern, error) {
	tooLarge := errors.New("the expression is too large")
	if len(expr) > maxPattern {
		return nil, tooLarge
	}
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if size(re) > maxInstructions {
		return nil, tooLarge
	}
	re = re.Simplify()
	prog, err := syntax.Compile(re)
	if err != nil {
		return nil, err
	}
	return &Pattern{prog: prog, needles: required(re)}, nil
}

// size bounds the instructions of re, before their memory is spent.
func size(re *syntax.Regexp) int {
	n := 2
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += 1 + size(sub)
	}
	return n * max(1, re.Min, re.Max)
}

// Match is a line that matches. Of a long line, Text is the part around the match.
type Match struct {
	Line int
	Text string
}

// Searcher searches one file after another, for one goroutine.
type Searcher struct {
	// Encoding is that of the files.
	Encoding plain.Encoding
	// Except, if it is set, leaves out the lines that it matches. Of a line beyond the buffer it sees what is shown.
	Except *regexp.Regexp
	// NotUTF8 says that the last file's head, or a match in it, was not UTF-8.
	NotUTF8 bool

	needles []needle
	// ahead is where each needle next occurs in the lines at hand.
	ahead []int
	dfa   *automaton
	buf   []byte
}

// NewSearcher returns a Searcher for p.
func (p *Pattern) NewSearcher() *Searcher {
	// The spare byte is for the line break that a last line may lack.
	buf := make([]byte, bufferSize, bufferSize+1)
	return &Searcher{needles: p.needles, ahead: make([]int, len(p.needles)), dfa: newAutomaton(p.prog), buf: buf}
}

// ErrBinary means that a file was not searched because it is not text.
var ErrBinary = errors.New("binary file")

// Search returns up to limit matches. With an error, it returns those found until then.
func (s *Searcher) Search(ctx context.Context, file io.ReaderAt, limit int) ([]Match, error) {
	w := window{file: file, buf: s.buf, encoding: s.Encoding}
	s.NotUTF8 = false
	if err := w.start(); err != nil {
		return nil, err
	}
	s.NotUTF8 = !utf8.Valid(plain.WholeRunes(w.text[:min(len(w.text), plain.HeadSize)]))
	var matches []Match
	line := 1
	for len(w.text) > 0 && len(matches) < limit && ctx.Err() == nil {
		lines := w.text[:bytes.LastIndexByte(w.text, '\n')+1]
		if len(lines) == 0 { // The window holds no whole line.
			if text, ok := s.longLine(ctx, &w); ok && !s.excepts([]byte(text)) {
				matches = append(matches, Match{Line: line, Text: text})
			}
			line++
			continue
		}
		for i := range s.ahead {
			s.ahead[i] = -1
		}
		// Line breaks are counted up to the offset counted, and the search goes on at from.
		counted, from := 0, 0
		for len(matches) < limit {
			at := s.find(ctx, lines, from)
			if at < 0 {
				break
			}
			start, end := lineAround(lines, at)
			line += bytes.Count(lines[counted:start], []byte{'\n'})
			if !s.excepts(lines[start:end]) {
				matches = append(matches, Match{Line: line, Text: clip(lines[start:end], at-start, false)})
				s.NotUTF8 = s.NotUTF8 || !utf8.Valid(lines[start:end])
			}
			counted, from = start, end
		}
		if w.err != nil { // These were the last lines.
			break
		}
		line += bytes.Count(lines[counted:], []byte{'\n'})
		w.advance(len(lines))
	}
	if w.err != nil && !errors.Is(w.err, io.EOF) {
		return matches, w.err
	}
	return matches, ctx.Err()
}

func (s *Searcher) excepts(line []byte) bool {
	return s.Except != nil && s.Except.Match(bytes.TrimRight(line, "\r\n"))
}

// find returns an offset in the first matching line from offset from on, or -1.
func (s *Searcher) find(ctx context.Context, lines []byte, from int) int {
	for from < len(lines) {
		start, end := from, len(lines)
		if len(s.needles) > 0 {
			first := len(lines)
			for i := range s.needles {
				if s.ahead[i] < from {
					s.ahead[i] = s.needles[i].index(lines, from)
				}
				first = min(first, s.ahead[i])
			}
			if first == len(lines) {
				break
			}
			start, end = lineAround(lines, first)
		}
		if at, _ := s.dfa.run(ctx, lineStart, lines[start:end]); at >= 0 {
			return start + at
		}
		from = end
	}
	return -1
}

// longLine searches a line that does not fit into the window, and moves past it.
func (s *Searcher) longLine(ctx context.Context, w *window) (text string, found bool) {
	state := uint32(lineStart)
	kept := 0 // the bytes at the window's start that have been searched already
	ended := false
	for !ended && ctx.Err() == nil {
		piece := plain.WholeRunes(w.text)
		if i := bytes.IndexByte(piece, '\n'); i >= 0 {
			piece, ended = piece[:i+1], true
		}
		if !found {
			var at int
			at, state = s.dfa.run(ctx, state, piece[kept:])
			if at >= 0 {
				text, found = clip(piece, kept+at, kept > 0), true
			}
		}
		if ended {
			w.advance(len(piece))
		} else {
			w.advance(len(piece) - MaxLine) // what comes before a match is shown with it
			kept = MaxLine
		}
	}
	return text, found
}

// lineAround returns the bounds of the line at an offset, its line break included.
func lineAround(lines []byte, at int) (start, end int) {
	return bytes.LastIndexByte(lines[:at], '\n') + 1, at + bytes.IndexByte(lines[at:], '\n') + 1
}

// clip returns a line, or of a long one the part around offset at. A continued line began before these bytes.
func clip(line []byte, at int, continued bool) string {
	text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
	before, after := "", ""
	// Three quarters of what is shown come before the end of the match.
	start := min(at-MaxLine*3/4, len(text)-MaxLine)
	if start > 0 || continued {
		text = plain.FromRuneStart(text[max(start, 0):])
		before = "[...]"
	}
	if len(text) > MaxLine || line[len(line)-1] != '\n' {
		text = plain.WholeRunes(text[:min(len(text), MaxLine)])
		after = "[...]"
	}
	return before + plain.String(text) + after
}
