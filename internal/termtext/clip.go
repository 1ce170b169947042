package termtext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Cut keeps the first limit bytes of a longer text, without half a character, and puts mark after them.
func Cut(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + mark
}

// Clip keeps the start and the end of a text that is longer than limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// Two thirds come from the start and one from the end. Neither cut falls inside a character.
	head := limit * 2 / 3
	tail := len(text) - limit/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", text[:head], tail-head, text[tail:])
}
