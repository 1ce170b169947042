package markdown

import (
	"bytes"
	"strings"
)

// Stream cuts Markdown that arrives in fragments into pieces that later fragments cannot change.
type Stream struct {
	text []byte
	// scanned is the end of the last whole line, and blank says that this line was empty.
	scanned int
	blank   bool
	// fence is what opened the code block that is still open.
	fence string
}

// Add takes a fragment, and returns the pieces that it has completed.
func (s *Stream) Add(fragment string) (done []string) {
	s.text = append(s.text, fragment...)
	for s.scanned < len(s.text) {
		// After a blank line, only an indented one can belong to what came before.
		if s.blank && s.fence == "" && !strings.ContainsRune(" \t\r\n", rune(s.text[s.scanned])) {
			done = append(done, string(s.text[:s.scanned]))
			s.text = s.text[s.scanned:]
			s.scanned = 0
			s.blank = false
		}
		length := bytes.IndexByte(s.text[s.scanned:], '\n') + 1
		if length == 0 {
			break
		}
		s.see(strings.TrimSpace(string(s.text[s.scanned : s.scanned+length])))
		s.scanned += length
	}
	return done
}

// see notes whether a whole line is empty, or opens or closes a code block.
func (s *Stream) see(line string) {
	s.blank = line == ""
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return
	}
	info := strings.TrimLeft(line, line[:1]) // what follows the fence, such as a language
	switch {
	case s.fence == "" && !strings.Contains(info, "`"):
		s.fence = line[:len(line)-len(info)]
	case info == "" && strings.HasPrefix(line, s.fence):
		s.fence = ""
	}
}

// Rest returns what is not complete yet.
func (s *Stream) Rest() string { return string(s.text) }

// Tail is Rest, cut to what is quick to draw.
func (s *Stream) Tail() string {
	const limit = 8 << 10
	if len(s.text) <= limit {
		return s.Rest()
	}
	return s.fence + "\n" + strings.ToValidUTF8(string(s.text[len(s.text)-limit:]), "")
}
