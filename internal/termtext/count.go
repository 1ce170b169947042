package termtext

import (
	"fmt"
	"strings"
)

// Count writes n and a noun that takes an s in the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// SomeOf lists the first few names on one line, escaped, and counts the rest.
func SomeOf(names []string, most int) string {
	text := Line(strings.Join(names[:min(len(names), most)], ", "))
	if len(names) > most {
		text += fmt.Sprintf(", and %d more", len(names)-most)
	}
	return text
}
