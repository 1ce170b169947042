package grep

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxCost is the cost past which looking for literals is no quicker than the automaton alone.
const maxCost = 1500

// caseBit is all that the two cases of an ASCII letter differ by.
const caseBit = 0x20

// needle is a literal, found by way of its rarest byte, which the processor can look for many bytes at a time.
type needle struct {
	text []byte
	fold bool
	rare byte
	at   int // where rare stands in text
}

// index returns the offset of the first occurrence from offset from on, or len(text).
func (n *needle) index(text []byte, from int) int {
	last := len(n.text) - 1
	for from+last < len(text) {
		i := bytes.IndexByte(text[from+n.at:len(text)-last+n.at], n.rare)
		if i < 0 {
			break
		}
		from += i
		found := text[from : from+last+1]
		// Comparing the two ends first rules out most places quickly.
		endsAgree := found[0]|caseBit == n.text[0]|caseBit && found[last]|caseBit == n.text[last]|caseBit
		if endsAgree && n.equals(found) {
			return from
		}
		from++
	}
	return len(text)
}

func (n *needle) equals(text []byte) bool {
	if n.fold {
		return bytes.EqualFold(text, n.text)
	}
	return bytes.Equal(text, n.text)
}

// required returns literals of which every match of re holds one, or nil if there are none worth looking for.
func required(re *syntax.Regexp) []needle {
	var best []needle
	consider := func(needles []needle) {
		if needles != nil && cost(needles) <= maxCost && (best == nil || cost(needles) < cost(best)) {
			best = needles
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		for run := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool { return !oneSpelling(r, fold) }) {
			consider(needlesFor(run, fold))
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			consider(required(sub))
		}
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			needles := required(sub)
			if needles == nil {
				return nil
			}
			all = append(all, needles...)
		}
		consider(all)
	}
	return best
}

// oneSpelling reports whether r always has the same bytes, ASCII case apart. A Latin-1 letter has two spellings, and
// k and s fold to letters outside ASCII.
func oneSpelling(r rune, fold bool) bool {
	if r >= utf8.RuneSelf {
		return r > unicode.MaxLatin1 && r != utf8.RuneError && (!fold || unicode.SimpleFold(r) == r)
	}
	return !fold || !strings.ContainsRune("kKsS", r)
}

// needlesFor returns the cheapest way to find a literal: one needle, or one for each case of its rare letter.
func needlesFor(literal string, fold bool) []needle {
	var best []needle
	text := []byte(literal)
	for i, c := range text {
		needles := []needle{{text: text, fold: fold, rare: c, at: i}}
		if fold && 'a' <= c|caseBit && c|caseBit <= 'z' {
			needles = append(needles, needle{text: text, fold: fold, rare: c ^ caseBit, at: i})
		}
		if best == nil || cost(needles) < cost(best) {
			best = needles
		}
	}
	return slices.Clip(best)
}

// cost estimates the work of searching 10,000 bytes: a pass for each needle, a stop at each rare byte, and a line for
// the automaton at each occurrence, which is likelier the shorter the needle is.
func cost(needles []needle) int {
	const pass, line = 20, 12
	total := 0
	for _, n := range needles {
		stops := frequency(n.rare)
		// Each further byte, up to four, is taken to make an occurrence eight times rarer.
		lines := (stops * line) >> (3 * min(len(n.text)-1, 4))
		total += pass + stops + lines
	}
	return total
}

// frequency is roughly how often c occurs in 10,000 bytes of source code.
func frequency(c byte) int {
	for _, group := range [...]struct {
		bytes string
		count int
	}{
		{" ", 1200}, {"e\t", 550}, {"t", 450}, {"rn0", 350}, {"aios", 300}, {",", 220}, {"cl", 180}, {"udp", 150},
		{"f/.x()", 130}, {"mg1", 110}, {"h_=\"", 90}, {"bv2:", 70}, {"yASTE{}", 55}, {"RIC346", 45}, {"wkOPNMLD8", 35},
		{"FV[]-*579", 25}, {"BUG", 20},
	} {
		if strings.IndexByte(group.bytes, c) >= 0 {
			return group.count
		}
	}
	return 10
}
