package termfilter

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// filter writes input in pieces of a size.
func filter(s *Screen, input string, size int) string {
	var out strings.Builder
	w := s.Writer(&out)
	for piece := range slices.Chunk([]byte(input), max(size, 1)) {
		_, _ = w.Write(piece)
	}
	return out.String()
}

func check(t *testing.T, interactive bool, input, want string) {
	t.Helper()
	for size := 1; size <= min(len(input), 40); size++ {
		if got := filter(&Screen{Interactive: interactive}, input, size); got != want {
			t.Errorf("%q in pieces of %d gave %q, want %q", input, size, got, want)
			return
		}
	}
}

func TestDrawingPasses(t *testing.T) {
	for _, input := range []string{
		"plain\ttext\r\n\a\b", "café ❝日本語❞ 🙂", "\x1b[1;31mred\x1b[0m", "\x1b[38;2;1;2;3m\x1b[4:3m\x1b[m",
		"\x1b[2J\x1b[10;20H\x1b[K\x1b[3A", "\x1b[?25l\x1b[?1049h\x1b[?1049l", "\x1b7\x1b[1;20r\x1bM\x1b8", "\x1b(0lqk\x1b(B", "\x1b[5 q",
	} {
		check(t, false, input, input)
	}
}

func hostile() map[string]string {
	return map[string]string{
		"clipboard":              "\x1b]52;c;aGk=\a",
		"clipboard, ST":          "\x1b]52;c;aGk=\x1b\\",
		"clipboard, padded":      "\x1b]0052;c;aGk=\a",
		"clipboard, read":        "\x1b]52;c;?\a",
		"clipboard, long":        "\x1b]52;c;" + strings.Repeat("QUFB", 5000) + "\a",
		"clipboard through tmux": "\x1bPtmux;\x1b\x1b]52;c;aGk=\a\x1b\\",
		"through screen":         "\x1bP\x1b]52;c;aGk=\a\x1b\\",
		"with a NUL inside":      "\x1b\x00]52;c;aGk=\a",
		"kitty's clipboard":      "\x1b]5522;type=write\x1b\\",
		"iTerm's files":          "\x1b]1337;File=name=eA==:aGk=\a",
		"a link":                 "\x1b]8;;ssh://x\x1b\\",
		"the folder":             "\x1b]7;file:///x\a",
		"title, then type it":    "\x1b]2;rm x\a\x1b[21t",
		"screen's title":         "\x1bkrm x\x1b\\",
		"echoed setting":         "\x1bP$qrm x\x1b\\",
		"echoed capability":      "\x1bP+q726d\x1b\\",
		"redefined key":          "\x1bP1;1|17/726d\x1b\\",
		"kitty's graphics":       "\x1b_Gt=f;L2V0Yw==\x1b\\",
		"answerback":             "\x05\x1bZ",
		"print":                  "\x1b[5i",
		"resize":                 "\x1b[8;1;1t\x1b[?3h",
		"screen checksum":        "\x1b[1;1;1;1;1;1*y",
		"keyboard protocols":     "\x1b[>1u\x1b[>4;2m",
		"leave UTF-8":            "\x1b%@\x1b G",
		"scrollback":             "\x1b[3J\x1bc",
		"a huge count":           "\x1b[2000000000b",
		"an endless sequence":    "\x1b[" + strings.Repeat("1;", 5000) + "m",
		"cancelled":              "\x1b[1\x18",
	}
}

func TestActingIsDropped(t *testing.T) {
	for _, sequence := range hostile() {
		check(t, true, "a"+sequence+"b", "ab")
	}
}

func TestC1IsOnlyText(t *testing.T) {
	check(t, true, "\x9d52;c;aGk=\x9c", "\uFFFD52;c;aGk=\uFFFD")
	check(t, true, "\u009d52;c;aGk=\u009c", "\uFFFD52;c;aGk=\uFFFD")
	check(t, true, "\xc2\x1b[0n\x9b21t", "\uFFFD\uFFFD21t")
}

func TestWhatIsDroppedCannotJoinItsNeighbours(t *testing.T) {
	check(t, true, "\x1b\x1b]2;x\a]52;c;aGk=\a", "]52;c;aGk=\a")
}

func TestOnlyAProgramThatGetsTheInputMayAsk(t *testing.T) {
	const asks = "\x1b[6n\x1b[c\x1b[?1000h\x1b[?2004h\x1b="
	check(t, true, asks, asks)
	check(t, false, asks, "")
	check(t, true, "\x1b[?1000;3;1006h", "\x1b[?1000h\x1b[?1006h")
}

func TestResetUndoesWhatIsLeft(t *testing.T) {
	s := &Screen{Interactive: true}
	filter(s, "\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[?2004l\x1b[8m\x1b(0", 100)
	if got, want := s.Legible(), "\x1b[?25h\x1b(B\x1b[m"; got != want {
		t.Errorf("Legible gave %q, want %q", got, want)
	}
	if got, want := s.Reset(), "\x1b[?1049l\x1b[?25h\x1b(B\x1b[m"; got != want {
		t.Errorf("Reset gave %q, want %q", got, want)
	}
	filter(s, "text", 100)
	if s.Reset() != "" {
		t.Error("plain text needed a reset")
	}
}

func FuzzFilter(f *testing.F) {
	for _, sequence := range hostile() {
		f.Add(sequence[:min(len(sequence), 300)] + "\x1b[1mé")
	}
	known := regexp.MustCompile(`\x1b(\[\??[0-9;:]* ?[@-Z` + "`" + `a-fhl-nq-su]|[78DEM=>]|[()][B0])`)
	control := regexp.MustCompile(`[\x00-\x06\x10-\x1f\x7f-\x9f]`)
	f.Fuzz(func(t *testing.T, input string) {
		got := filter(&Screen{Interactive: true}, input, len(input))
		if !utf8.ValidString(got) || control.MatchString(known.ReplaceAllString(got, "")) {
			t.Fatalf("%q gave %q", input, got)
		}
		if split := filter(&Screen{Interactive: true}, input, 1); split != got {
			t.Fatalf("%q gave %q whole and %q split", input, got, split)
		}
	})
}
