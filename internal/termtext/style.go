package termtext

import (
	"io"
	"os"
	"strings"

	"github.com/moby/term"
)

// Style colours text, or does nothing when it is false. Its methods take text that is already escaped, except Diff.
type Style bool

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	_, is := term.GetFdInfo(w)
	return is
}

// StyleFor colours only a capable terminal, and honours NO_COLOR.
func StyleFor(w io.Writer) Style {
	return Style(IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (s Style) paint(code, text string) string {
	if !s || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold marks text that matters most.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks text that matters less.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks a failure or a removal.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks a success or an addition.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks a warning.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan marks a heading or a command to type.
func (s Style) Cyan(text string) string { return s.paint("36", text) }

// Diff escapes and colours a unified diff.
func (s Style) Diff(diff string) string {
	lines := strings.Split(Escape(diff), "\n")
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "diff "):
			lines[i] = s.Bold(line)
		case strings.HasPrefix(line, "@@"):
			lines[i] = s.Cyan(line)
		case strings.HasPrefix(line, "+"):
			lines[i] = s.Green(line)
		case strings.HasPrefix(line, "-"):
			lines[i] = s.Red(line)
		}
	}
	return strings.Join(lines, "\n")
}
