package fragment

import (
	"slices"
	"strings"
)

const blanks = " \t\r\n"

// maxStep is the widest step of indentation that is believed.
const maxStep = 8

// locateLines finds old as whole lines, whatever the space around each, and returns with indented for that place.
// A place whose lines nest differently from old's is no match: in some languages that is other code.
func locateLines(text, old, with string) (start, end int, fitted string, err error) {
	if strings.Trim(old, blanks) == "" {
		return 0, 0, "", ErrNoMatch
	}
	bare := trimLines(text)
	at, err := only(bare, trimLines(old))
	if err != nil {
		return 0, 0, "", err
	}
	// bare has the same lines as text, so the match starts on the line of the same number.
	for range lineAt(bare, at) - 1 {
		start += strings.IndexByte(text[start:], '\n') + 1
	}

	var levels []level
	end = start
	for line := range strings.Lines(old) {
		found := text[end:]
		if i := strings.IndexByte(found, '\n'); i >= 0 {
			found = found[:i+1]
		}
		end += len(found)
		if !strings.HasSuffix(line, "\n") { // The fragment stops before the line break, so that stays.
			end -= len(found) - len(strings.TrimRight(found, "\r\n"))
		}
		if strings.Trim(line, blanks) != "" {
			levels = append(levels, level{sent: indentOf(line), real: indentOf(found)})
		}
	}
	// A text without a last line break does not get one.
	if end == len(text) && !strings.HasSuffix(text, "\n") && strings.HasSuffix(old, "\n") {
		with = strings.TrimSuffix(with, "\n")
	}

	fitted, ok := reindent(with, levels)
	startsAtAWord := indentOf(old) == "" && old[0] != '\n'
	if !ok && len(levels) > 1 && startsAtAWord {
		fitted, ok = reindentAfterFirstLine(with, levels)
	}
	if !ok {
		return 0, 0, "", ErrNoMatch
	}
	return start, end, fitted, nil
}

// reindentAfterFirstLine is reindent for a model that started its fragment at the first word and indented the rest, as
// models often do.
func reindentAfterFirstLine(with string, levels []level) (string, bool) {
	first, rest, hasMore := strings.Cut(with, "\n")
	fitted, ok := reindent(rest, levels[1:])
	if hasMore {
		fitted = "\n" + fitted
	}
	if first != "" {
		fitted = levels[0].real + strings.TrimLeft(first, " \t") + fitted
	}
	return fitted, ok
}

// trimLines returns the lines of text without their outer space, and with a line break before and after each.
func trimLines(text string) string {
	var b strings.Builder
	b.Grow(len(text) + 2)
	b.WriteByte('\n')
	for line := range strings.Lines(text) {
		b.WriteString(strings.Trim(line, blanks))
		b.WriteByte('\n')
	}
	return b.String()
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// level pairs an indentation in the model's fragment with the one in the file.
type level struct{ sent, real string }

// reindent moves each line of with from the model's indentation to the file's. It fails unless the levels agree on
// which is deeper.
func reindent(with string, levels []level) (string, bool) {
	levels = slices.Clone(levels)
	slices.SortFunc(levels, func(a, b level) int { return len(a.sent) - len(b.sent) })
	levels = slices.Compact(levels)
	for i := 1; i < len(levels); i++ {
		if len(levels[i].sent) == len(levels[i-1].sent) || len(levels[i].real) <= len(levels[i-1].real) {
			return "", false
		}
	}
	width, unit := step(with, levels)

	var b strings.Builder
	for line := range strings.Lines(with) {
		if strings.Trim(line, blanks) == "" {
			b.WriteString(line)
			continue
		}
		indent := indentOf(line)
		moved, ok := moveIndent(indent, levels, width, unit)
		if !ok {
			return "", false
		}
		b.WriteString(moved + line[len(indent):])
	}
	return b.String(), true
}

// moveIndent returns the file's indentation for one of the model's, counted from the nearest of the sorted levels. One
// step is width characters for the model, and unit in the file.
func moveIndent(indent string, levels []level, width int, unit string) (string, bool) {
	nearest := levels[0]
	for _, l := range levels {
		if len(l.sent) <= len(indent) {
			nearest = l
		}
	}
	deeper := len(indent) - len(nearest.sent)
	steps, spare := deeper/width, deeper%width
	if deeper >= 0 {
		return nearest.real + strings.Repeat(unit, steps) + strings.Repeat(" ", spare), true
	}
	// The line lies further out than all of the fragment, which works only by whole steps.
	keep := len(nearest.real) + steps*len(unit)
	if keep < 0 || spare != 0 {
		return "", false
	}
	return nearest.real[:keep], true
}

// step returns how many characters the model indents by, and what the file uses in their place.
func step(with string, levels []level) (width int, unit string) {
	base := levels[0]
	if len(levels) > 1 {
		sent, file := levels[1].sent[len(base.sent):], levels[1].real[len(base.real):]
		// The two levels may lie several steps apart.
		steps := greatestCommonDivisor(len(sent), len(file))
		return len(sent) / steps, file[:min(len(file)/steps, maxStep)]
	}
	// With one level there is no step to measure, so it is guessed from who uses tabs.
	sentTabs := strings.Contains(base.sent, "\t") || strings.Contains("\n"+with, "\n\t")
	switch {
	case sentTabs && strings.HasPrefix(base.real, " "):
		if base.sent != "" && len(base.real)%len(base.sent) == 0 {
			return 1, base.real[:min(len(base.real)/len(base.sent), maxStep)]
		}
		return 1, "    "
	case sentTabs:
		return 1, "\t"
	case !strings.HasPrefix(base.real, "\t"):
		return 1, " "
	case base.sent != "" && len(base.sent)%len(base.real) == 0:
		return len(base.sent) / len(base.real), "\t"
	}
	return 4, "\t"
}

func greatestCommonDivisor(a, b int) int {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}
