// Package layout fits text to a terminal's width, on the host. Rows, Prose and Diff take hostile text. Terminals
// disagree on the width of emoji and joined characters, so those count generously: a row may end early, never late.
package layout

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/termtext"
)

// minWidth keeps wrapping going where margins leave no room.
const minWidth = 4

// Rows escapes text and breaks it into rows of at most width columns, dropping nothing.
func Rows(text string, width int) []string { return split(text, width, false) }

// Prose is Rows, but breaks after a blank where it can.
func Prose(text string, width int) []string { return split(text, width, true) }

func split(text string, width int, atBlanks bool) []string {
	var rows []string
	for line := range strings.SplitSeq(Clean(text), "\n") {
		rows = appendRows(rows, line, max(width, minWidth), atBlanks)
	}
	return rows
}

// appendRows breaks one escaped line.
func appendRows(rows []string, line string, width int, atBlanks bool) []string {
	// The present row begins at the byte rowStart, and has used so many columns.
	var rowStart, used int
	// It can be broken at the byte breakAt, which has usedBeforeBreak columns before it.
	var breakAt, usedBeforeBreak int
	for i, r := range line {
		cells := 1
		if r > '~' {
			cells = max(ansi.StringWidth(string(r)), 1)
		}
		for used+cells > width {
			if breakAt <= rowStart {
				// The row has no blank to break at, so it is broken right here.
				breakAt, usedBeforeBreak = i, used
			}
			rows = append(rows, line[rowStart:breakAt])
			rowStart = breakAt
			used -= usedBeforeBreak
		}
		used += cells
		if atBlanks && r == ' ' {
			breakAt, usedBeforeBreak = i+1, used
		}
	}
	return append(rows, line[rowStart:])
}

// Clean escapes text, and turns its tabs into spaces.
func Clean(text string) string { return strings.ReplaceAll(termtext.Escape(text), "\t", "    ") }

// Wrap breaks escaped text between words. Its colours carry over to the next row.
func Wrap(text string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		if ansi.StringWidth(line) <= width {
			rows = append(rows, line)
			continue
		}
		rows = append(rows, strings.Split(lipgloss.Wrap(line, max(width, minWidth), ""), "\n")...)
	}
	return rows
}

// Hang puts first before the first row and rest before the others, in place.
func Hang(first, rest string, rows []string) []string {
	margin := first
	for i, row := range rows {
		rows[i] = margin + row
		margin = rest
	}
	return rows
}

// Indent puts margin before each row, in place.
func Indent(margin string, rows []string) []string { return Hang(margin, margin, rows) }

// Paint colours each row, in place.
func Paint(colour func(string) string, rows []string) []string {
	for i, row := range rows {
		rows[i] = colour(row)
	}
	return rows
}

// Diff is Rows for a unified diff, in colour.
func Diff(style termtext.Style, diff string, width int) []string {
	var rows []string
	for line := range strings.Lines(diff) {
		wrapped := Rows(strings.TrimSuffix(line, "\n"), width-2)
		// The rest of a long line must not pass for a line that stays or goes.
		Hang("", "↪ ", wrapped)
		switch {
		case strings.HasPrefix(line, "diff "):
			Paint(style.Bold, wrapped)
		case strings.HasPrefix(line, "@@"):
			Paint(style.Cyan, wrapped)
		case line[0] == '+':
			Paint(style.Green, wrapped)
		case line[0] == '-':
			Paint(style.Red, wrapped)
		}
		rows = append(rows, wrapped...)
	}
	return rows
}

// Cut shortens an escaped row to width columns.
func Cut(row string, width int) string { return ansi.Truncate(row, max(width, 1), "…") }

// Last returns the last n rows.
func Last[Row any](rows []Row, n int) []Row { return rows[max(len(rows)-max(n, 0), 0):] }
