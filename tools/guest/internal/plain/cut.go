package plain

import "unicode/utf8"

// WholeRunes drops a last character that a cut has left incomplete.
func WholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}

// FromRuneStart drops a first character that a cut has left incomplete.
func FromRuneStart(text []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

// Head returns text, or the whole characters in its first limit bytes.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return string(WholeRunes([]byte(text[:limit])))
}

// Tail returns text, or the whole characters in its last limit bytes.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return string(FromRuneStart([]byte(text[len(text)-limit:])))
}
