// Package termtext makes hostile text safe for a terminal, on the host. What could move the cursor, change the
// terminal or reorder the line is spelled out, so that the user sees that it was there.
package termtext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape keeps newlines and tabs, and spells out other control characters, invisible characters and invalid bytes.
func Escape(s string) string { return escape(s, true, spell) }

// Prose is Escape for words that are only read, and never approved. It keeps the joiners and variation selectors that
// emoji and several scripts are written with.
func Prose(s string) string { return escape(s, true, spellInProse) }

// Line is Escape for text that must stay on one line, such as a file name.
func Line(s string) string { return escape(s, false, spell) }

// Short is Line, cut to at most limit characters with an ellipsis.
func Short(s string, limit int) string {
	// So many bytes hold more than limit characters, and the rest need not be escaped.
	enough := utf8.UTFMax * (limit + 1)
	runes := []rune(Line(s[:min(len(s), enough)]))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:max(limit-1, 0)]) + "…"
}

// escape replaces each character for which spell has a spelling. It allocates nothing if there is none.
func escape(s string, multiline bool, spell func(r rune, size int, first byte) string) string {
	var b strings.Builder
	copied := 0 // s[:copied] is in b already.
	for i := 0; i < len(s); {
		c := s[i]
		if isPrintableASCII(c) || (multiline && (c == '\n' || c == '\t')) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if spelling := spell(r, size, c); spelling != "" {
			b.WriteString(s[copied:i])
			b.WriteString(spelling)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	b.WriteString(s[copied:])
	return b.String()
}

func isPrintableASCII(c byte) bool { return c >= ' ' && c <= '~' }

// invisible has the characters that a terminal acts on or draws as nothing.
var invisible = []*unicode.RangeTable{
	unicode.Cc, // controls
	unicode.Cf, // formatting, such as a change of direction
	unicode.Zl, // the line separator
	unicode.Zp, // the paragraph separator
	unicode.Variation_Selector,
	unicode.Other_Default_Ignorable_Code_Point,
}

func spellInProse(r rune, size int, first byte) string {
	if unicode.In(r, unicode.Join_Control, unicode.Variation_Selector) {
		return ""
	}
	return spell(r, size, first)
}

// spell returns how to write r, or nothing if it can stand for itself. r is not printable ASCII. It was decoded from
// size bytes, which begin with first.
func spell(r rune, size int, first byte) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case size == 1: // an ASCII control, or a byte that is not UTF-8
		return fmt.Sprintf(`\x%02x`, first)
	case !unicode.In(r, invisible...):
		return ""
	case r > 0xffff:
		return fmt.Sprintf(`\U%08x`, r)
	default:
		return fmt.Sprintf(`\u%04x`, r)
	}
}
