// Package fragment finds the one place in a text that a model meant, and replaces it. It runs in the guest and does
// no I/O. It forgives line endings and indentation, and never guesses among several places.
package fragment

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxListed is how many places of an ambiguous fragment are named.
const maxListed = 20

// ErrNoMatch means that the fragment is nowhere in the text.
var ErrNoMatch = errors.New("no match")

// ambiguousError means that the fragment is in several places.
type ambiguousError struct {
	// lines holds the line on which each place starts, up to one more than maxListed.
	lines []int
}

func (e *ambiguousError) Error() string {
	count, listed := strconv.Itoa(len(e.lines)), e.lines
	if len(listed) > maxListed {
		count, listed = fmt.Sprintf("more than %d", maxListed), listed[:maxListed]
	}
	var lines []string
	for _, n := range slices.Compact(slices.Clone(listed)) {
		lines = append(lines, strconv.Itoa(n))
	}
	if len(lines) == 1 {
		return fmt.Sprintf("%s times, on line %s", count, lines[0])
	}
	return fmt.Sprintf("%s times, on lines %s", count, strings.Join(lines, ", "))
}

// Edit is a text after a replacement.
type Edit struct {
	Text string
	// Line is where the replacement starts.
	Line int
	// Reindented is set when the fragment matched only with other indentation.
	Reindented bool
}

// Replace puts with in the one place of old, which is not empty. It looks for old exactly, then whatever its line
// endings, then whatever its indentation. The new lines take the endings and indentation of their place.
func Replace(text, old, with string) (Edit, error) {
	start, end, err := locate(text, old)
	reindented := errors.Is(err, ErrNoMatch)
	if reindented {
		start, end, with, err = locateLines(text, toLF(old), toLF(with))
	}
	if err != nil {
		return Edit{}, err
	}
	// A fragment that starts with a line break takes all of it.
	if start > 0 && text[start-1] == '\r' && text[start] == '\n' {
		start--
	}
	return Edit{
		Text:       text[:start] + fitEndings(with, text, start, end) + text[end:],
		Line:       lineAt(text, start),
		Reindented: reindented,
	}, nil
}

// locate finds old exactly, or else whatever its line endings.
func locate(text, old string) (start, end int, err error) {
	start, err = only(text, old)
	if !errors.Is(err, ErrNoMatch) {
		return start, start + len(old), err
	}
	old = toLF(old)
	start, err = only(toLF(text), old)
	if err != nil {
		return 0, 0, err
	}
	start = advance(text, 0, start)
	return start, advance(text, start, len(old)), nil
}

// only returns the offset of the one occurrence of old. Occurrences that overlap count as several.
func only(text, old string) (int, error) {
	var lines []int
	at := -1
	for len(lines) <= maxListed {
		i := strings.Index(text[at+1:], old)
		if i < 0 {
			break
		}
		at += 1 + i
		lines = append(lines, lineAt(text, at))
	}
	switch len(lines) {
	case 0:
		return 0, ErrNoMatch
	case 1:
		return at, nil
	}
	return 0, &ambiguousError{lines: lines}
}

// advance returns the offset n bytes after from, with each CRLF counted as one.
func advance(text string, from, n int) int {
	for ; n > 0; n-- {
		if strings.HasPrefix(text[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}

// fitEndings gives with the line endings of text[start:end], or else of the line that it is on. Where they are mixed,
// or there are none, it stays as it is.
func fitEndings(with, text string, start, end int) string {
	sample := text[start:end]
	if !strings.Contains(sample, "\n") {
		// Take the line break after the place or, on a last line that has none, the one before it.
		i := strings.LastIndexByte(text[:start], '\n')
		if next := strings.IndexByte(text[end:], '\n'); next >= 0 {
			i = end + next
		}
		sample = text[max(i-1, 0) : i+1]
	}
	switch all, crlf := strings.Count(sample, "\n"), strings.Count(sample, "\r\n"); {
	case all > 0 && crlf == 0:
		return toLF(with)
	case all > 0 && crlf == all:
		return strings.ReplaceAll(toLF(with), "\n", "\r\n")
	}
	return with
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
