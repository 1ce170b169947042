package transcript

import (
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// What a resumed session shows of its past.
const (
	recapPrompts = 3
	recapAnswer  = 4 << 10
)

// Recap gathers the last exchanges of a stored session from its events.
type Recap struct {
	earlier   int
	exchanges []exchange
}

type exchange struct {
	prompt, answer string
	calls          int
}

// See takes the next event.
func (r *Recap) See(e event.Event) {
	last := len(r.exchanges) - 1
	switch {
	case e.Message != nil && e.Message.Role == event.RoleUser:
		r.exchanges = append(r.exchanges, exchange{prompt: shorten(e.Message.Text)})
		if len(r.exchanges) > recapPrompts {
			r.exchanges = r.exchanges[1:]
			r.earlier++
		}
	case e.Message != nil && e.Message.Role == event.RoleNotice && e.Message.Text == event.Cleared:
		*r = Recap{}
	case last < 0:
		// What comes before the first prompt is of no interest.
	case e.Message != nil && e.Message.Role == event.RoleModel:
		r.exchanges[last].answer = termtext.Cut(e.Message.Text, recapAnswer, "…")
	case e.Tool != nil && e.Tool.Phase == event.PhaseCall && !e.Tool.ByUser:
		r.exchanges[last].calls++
		r.exchanges[last].answer = ""
	}
}

// Recap shows where a conversation stood.
func (t *Transcript) Recap(r Recap) {
	aside := func(text string) {
		t.Print(layout.Indent("  ", layout.Paint(t.style.Dim, layout.Prose(text, t.Width()-2)))...)
	}
	if r.earlier > 0 {
		aside("… " + termtext.Count(r.earlier, "earlier prompt") + " (/logs)")
	}
	for _, x := range r.exchanges {
		t.Echo(x.prompt)
		if x.calls > 0 {
			aside("… " + termtext.Count(x.calls, "tool call"))
		}
		if x.answer == "" {
			aside("This turn ended before its answer.")
		}
		t.Show(event.New(event.Message{Role: event.RoleModel, Text: x.answer}))
	}
}
