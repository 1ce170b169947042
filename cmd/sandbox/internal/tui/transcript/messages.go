package transcript

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/markdown"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// answer is the model's message under way.
type answer struct {
	stream markdown.Stream
	// streamed says that it came in fragments, and begun that some of its rows are finished.
	streamed, begun bool
	// topic is the heading of the model's latest thought.
	topic string
}

// message leaves the user's own out: Echo has shown those as they were typed.
func (t *Transcript) message(m event.Message) {
	switch m.Role {
	case event.RoleThought:
		if heading, ok := strings.CutPrefix(strings.TrimSpace(m.Text), "**"); ok {
			heading, _, _ = strings.Cut(heading, "**")
			t.answer.topic = termtext.Short(heading, 60)
		}
	case event.RoleModel:
		if m.Delta || !t.answer.streamed {
			for _, piece := range t.answer.stream.Add(m.Text) {
				t.say(piece)
			}
		}
		t.answer.streamed = m.Delta
		if !m.Delta {
			t.endAnswer()
		}
	case event.RoleNotice:
		t.remark(t.style.Dim("· "), t.style.Dim, m.Text)
	case event.RoleWarning:
		// A warning may announce a retry, which starts the answer afresh. If it does not, the whole message is still to
		// come, and must not repeat its fragments.
		streamed := t.answer.streamed
		t.endAnswer()
		t.answer.streamed = streamed
		t.warn(m.Text)
	}
}

func (t *Transcript) render(piece string) []string {
	if strings.TrimSpace(piece) == "" {
		return nil
	}
	mark := "✦ "
	if t.answer.begun {
		mark = "  "
	}
	return layout.Hang(mark, "  ", markdown.Render(piece, t.width-2, t.style))
}

func (t *Transcript) say(piece string) {
	rows := t.render(piece)
	t.paragraph(rows)
	t.answer.begun = t.answer.begun || len(rows) > 0
}

func (t *Transcript) answerSoFar() []string { return t.render(t.answer.stream.Tail()) }

func (t *Transcript) endAnswer() {
	t.say(t.answer.stream.Rest())
	t.answer = answer{}
}

func (t *Transcript) remark(mark string, colour func(string) string, text string) {
	rows := layout.Prose(strings.TrimSpace(text), t.width-2)
	t.paragraph(layout.Hang(mark, "  ", layout.Paint(colour, rows)))
}

func (t *Transcript) warn(text string) { t.remark(t.style.Yellow("! "), t.style.Yellow, text) }

func (t *Transcript) connection(n event.Network) {
	if !t.refused.Add(n) {
		return
	}
	text := termtext.Short("Refused a connection to "+n.Host+": "+n.Reason, 400)
	if entry, ok := strings.CutPrefix(n.Flag, "--allow-host "); ok {
		text += "\n/allow " + strings.Trim(entry, "'") + " lets it through."
	}
	t.warn(text)
}

// Warn shows a warning that is no part of the session's record.
func (t *Transcript) Warn(text string) { t.change(func() { t.warn(text) }) }

// Echo shows what the user has entered.
func (t *Transcript) Echo(text string) {
	const maxRows, maxBytes = 40, 16 << 10
	text = termtext.Prose(text[:min(len(text), maxBytes)])
	t.change(func() {
		rows := layout.Paint(t.style.Bold, layout.Prose(text, t.width-2))
		if len(rows) > maxRows {
			rows = append(rows[:maxRows], t.style.Dim("…"))
		}
		t.paragraph(layout.Hang(t.style.Cyan("❯ "), "  ", rows))
	})
}

// EndTurn finishes what an entry has left open, and says why if it failed.
func (t *Transcript) EndTurn(err error) {
	t.change(func() {
		t.endAnswer()
		t.refused = nil
		t.calls = nil
		if err == nil {
			return
		}
		kind, hint := fault.Describe(err)
		if kind == fault.Interrupted {
			t.warn("Interrupted.")
			return
		}
		if kind == fault.Bound {
			hint = `Say "go on" to continue.`
		}
		t.remark(t.style.Red("✗ "), t.style.Red, cmp.Or(err.Error(), "failed"))
		if hint != "" {
			t.add(layout.Indent("  ", layout.Prose(hint, t.width-2)))
		}
	})
}
