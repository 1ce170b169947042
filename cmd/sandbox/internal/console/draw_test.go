package console

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/session/ask"
)

func TestPaddingCannotLeaveTheMarginOrHideTheStart(t *testing.T) {
	for _, c := range []struct {
		name, body string
		tooTall    bool
	}{
		{"wide characters and tabs", "+echo " + strings.Repeat("語\t", 40) + "end", false},
		{"blanks and empty lines", "+rm -rf x;" + strings.Repeat(" ", 1400) + strings.Repeat("\n", 15) + "echo end", true},
	} {
		for _, kind := range []ask.Kind{ask.Shell, ask.Edit} {
			t.Run(c.name+" in "+string(kind), func(t *testing.T) {
				question := ask.Question{Kind: kind, Title: "Run?", Body: c.body}
				shown := ansi.Strip(draw(question, true, screen{width: 80, height: 24}))
				rows := strings.Split(strings.TrimSpace(shown), "\n")[1:]
				warned := strings.Contains(rows[len(rows)-1], "scroll up")
				if warned != c.tooTall {
					t.Fatalf("warned: %t, in\n%s", warned, shown)
				}
				if warned {
					rows = rows[:len(rows)-1]
				}
				want := strings.NewReplacer("\t", "    ", "\n", "").Replace(c.body)
				if got := textBehindMargin(t, rows); got != want {
					t.Errorf("it shows %q, want %q", got, want)
				}
			})
		}
	}
}

// textBehindMargin joins the text of rows, each of which must have a margin and fit in 80 columns.
func textBehindMargin(t *testing.T, rows []string) string {
	t.Helper()
	var text strings.Builder
	for _, row := range rows {
		hasMargin := strings.HasPrefix(row, "  ┃ ") || strings.HasPrefix(row, "  ↪ ")
		if !hasMargin || ansi.StringWidth(row) > 80 {
			t.Fatalf("the row %q has no margin, or is too wide", row)
		}
		text.WriteString(row[len("  ┃ "):])
	}
	return text.String()
}
