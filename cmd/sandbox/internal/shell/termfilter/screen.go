package termfilter

import (
	"maps"
	"slices"
	"strings"
)

// Screen decides which sequences reach one terminal, and remembers how to undo them.
type Screen struct {
	// Interactive says that the program gets the terminal's input. Only then may it ask for the cursor's position or
	// the terminal's type, or turn on the mouse: the terminal answers by typing, and the user's shell must not get that.
	Interactive bool
	// undo has the sequence that takes back each change, by the change's name.
	undo map[string]string
}

// Reset returns the sequences that put back whatever the program has changed and left so.
func (s *Screen) Reset() string {
	defer clear(s.undo)
	return s.undoing(func(string) bool { return true })
}

// Legible returns the sequences after which plain text can be read, whatever the program has done. The program's
// screen and keyboard modes stay.
func (s *Screen) Legible() string {
	return s.undoing(func(change string) bool {
		switch change {
		case "?7", "?25", "?2026": // no wrapping, a hidden cursor, drawing that is held back
			return true
		}
		isPrivateMode := change[0] == '?'
		return !isPrivateMode
	})
}

func (s *Screen) undoing(wanted func(change string) bool) string {
	var b strings.Builder
	// Private modes sort first, which matters: leaving the alternate screen brings back the colours from before it.
	for _, change := range slices.Sorted(maps.Keys(s.undo)) {
		if wanted(change) {
			b.WriteString(s.undo[change])
		}
	}
	return b.String()
}

func (s *Screen) changed(change, undo string) {
	if s.undo == nil {
		s.undo = map[string]string{}
	}
	s.undo[change] = undo
}

// appendControl leaves out, among others, ENQ, which a terminal answers.
func (s *Screen) appendControl(out []byte, c byte) []byte {
	const shiftOut, shiftIn = 0x0e, 0x0f
	if c == shiftOut {
		s.changed("shift", "\x0f")
	}
	if c >= bel && c <= shiftIn {
		return append(out, c)
	}
	return out
}

func (s *Screen) appendEscape(out []byte, sequence string) []byte {
	switch sequence {
	case "7", "8", "D", "E", "M", "(B", ")B", ")0": // save and restore the cursor, move it a line, choose characters
	case "(0":
		s.changed("charset", "\x1b(B")
	case "=", ">":
		if !s.Interactive {
			return out
		}
		s.changed("?keypad", "\x1b>")
	default:
		return out
	}
	out = append(out, esc)
	return append(out, sequence...)
}

// appendCSI takes what stood between ESC [ and the final byte.
func (s *Screen) appendCSI(out []byte, body string, final byte) []byte {
	modes, private := strings.CutPrefix(body, "?")
	if private && (final == 'h' || final == 'l') {
		for mode := range strings.SplitSeq(modes, ";") {
			out = s.appendMode(out, mode, final)
		}
		return out
	}
	if !s.allows(body, final) {
		return out
	}
	out = append(out, esc, '[')
	out = append(out, body...)
	return append(out, final)
}

// allows reports whether a control sequence may pass, and notes how to undo one that leaves a lasting change.
func (s *Screen) allows(body string, final byte) bool {
	switch final {
	case 'm': // colours
		s.changed("colour", "\x1b[m")
		return numbers(body, ";:")
	case 'H', 'f': // go to a place
		return numbers(body, ";")
	case '@', 'A', 'B', 'C', 'D', 'E', 'F', 'G', 'I', 'K', 'L', 'M', 'P', 'S', 'T', 'X', 'Z', '`', 'a', 'b', 'd', 'e':
		return numbers(body, "") // move, insert, erase, scroll, repeat
	case 'J': // erase the screen, but not the user's scrollback
		return body == "" || body == "0" || body == "1" || body == "2"
	case 's', 'u': // save and restore the cursor
		return body == ""
	case 'r': // the region that scrolls; setting it moves the cursor
		s.changed("region", "\x1b7\x1b[r\x1b8\x1b[m")
		return numbers(body, ";")
	case 'h', 'l': // of the modes that are not private, only inserting
		if body == "4" {
			s.changed("insert", "\x1b[4l")
		}
		return body == "4"
	case 'q': // the cursor's shape
		shape, spaced := strings.CutSuffix(body, " ")
		if spaced {
			s.changed("cursor", "\x1b[0 q")
		}
		return spaced && numbers(shape, "")
	case 'n': // the answers to these two are numbers that a program cannot turn into words
		return s.Interactive && (body == "5" || body == "6")
	case 'c':
		return s.Interactive && (body == "" || body == "0")
	default:
		return false
	}
}

// appendMode takes one private mode, which the final byte h turns on and l turns off.
func (s *Screen) appendMode(out []byte, mode string, final byte) []byte {
	usual := byte('l')
	switch mode {
	case "7", "25": // wrapping, and a visible cursor
		usual = 'h'
	case "47", "1047", "1049", "2026": // the alternate screen, and drawing all at once
	case "1", "1000", "1002", "1003", "1004", "1006", "2004": // cursor keys, the mouse, focus, marked pastes
		if !s.Interactive {
			return out
		}
	default:
		return out
	}
	sequence := "\x1b[?" + mode
	if final == usual {
		delete(s.undo, "?"+mode)
	} else {
		s.changed("?"+mode, sequence+string(usual))
	}
	out = append(out, sequence...)
	return append(out, final)
}

// numbers reports whether body is only separators and numbers of up to four digits. Huge counts hang some terminals.
func numbers(body, separators string) bool {
	const maxDigits = 4
	digits := 0
	for _, c := range body {
		if strings.ContainsRune(separators, c) {
			digits = 0
			continue
		}
		digits++
		if c < '0' || c > '9' || digits > maxDigits {
			return false
		}
	}
	return true
}
