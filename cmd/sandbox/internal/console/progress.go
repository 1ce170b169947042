package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// What one command may show while it runs. The model and the journal get more.
const (
	maxShownLines = 100
	maxShownBytes = 16 << 10
)

// Progress prints a task as it goes: Status, the model's words, and each call with its output.
type Progress struct {
	status *Status
	// answers gets the model's words as they come. If it is nil, those before a call go to stderr, and the last are
	// left to the caller.
	answers io.Writer
	// words are the model's last message, if that has not been printed yet.
	words string
	// streamed says that the present message has been printed in fragments.
	streamed bool
	// open is the writer whose last line has no end yet.
	open io.Writer
	// calls are those under way, by id. A command of a second terminal runs beside the model's.
	calls map[string]*shownCall
	// showing is the call whose title was printed last.
	showing *shownCall
}

// shownCall is a call's title, and how much of its output was printed.
type shownCall struct {
	title        string
	lines, bytes int
	// cut says that the rest of its output is left out.
	cut bool
}

// NewProgress returns a reader of events. answers may be nil.
func NewProgress(status *Status, answers io.Writer) *Progress {
	return &Progress{status: status, answers: answers, calls: map[string]*shownCall{}}
}

// Show is an event.Sink.
func (p *Progress) Show(e event.Event) {
	switch {
	case e.Message != nil && e.Message.Role == event.RoleModel:
		p.say(*e.Message)
	case e.Tool != nil && e.Tool.Phase == event.PhaseCall:
		p.call(*e.Tool)
	case e.Tool != nil:
		p.result(*e.Tool)
	case e.Output != nil && e.Output.Job == 0:
		p.output(p.calls[e.Output.ToolID], e.Output.Text)
	default:
		if line := p.status.line(e); line != "" {
			p.println(line)
		}
	}
}

// EndLine finishes a line that was left open.
func (p *Progress) EndLine() {
	if p.open != nil {
		fmt.Fprintln(p.open)
		p.open = nil
	}
}

func (p *Progress) println(line string) {
	p.EndLine()
	fmt.Fprintln(p.status.out, line)
}

// say takes a message of the model's. It may come in fragments first, and always comes whole at the end.
func (p *Progress) say(m event.Message) {
	whole := !m.Delta
	printedAlready := whole && p.streamed
	switch {
	case p.answers == nil && whole:
		p.words = m.Text
	case p.answers != nil && !printedAlready:
		p.printAnswer(m.Text)
	}
	p.streamed = m.Delta
	if whole {
		p.EndLine()
	}
}

func (p *Progress) printAnswer(text string) {
	if p.open != p.answers {
		p.EndLine()
	}
	fmt.Fprint(p.answers, termtext.Prose(text))
	p.open = p.answers
	if strings.HasSuffix(text, "\n") {
		p.open = nil
	}
}

func (p *Progress) call(t event.Tool) {
	style := p.status.style
	if words := strings.TrimSpace(p.words); words != "" {
		p.println(termtext.Prose(words))
	}
	p.words = ""
	call := &shownCall{title: style.Cyan("→ "+termtext.Short(t.Name, 80)) + " " + termtext.Short(t.Subject, 300)}
	p.calls[t.ID] = call
	p.showing = call
	p.println(call.title)
}

// returnTo repeats a call's title, if that of another has come between.
func (p *Progress) returnTo(call *shownCall) {
	if call != nil && call != p.showing {
		p.showing = call
		p.println(call.title + p.status.style.Dim(" (continued)"))
	}
}

func (p *Progress) output(call *shownCall, text string) {
	if call == nil || call.cut {
		return
	}
	p.returnTo(call)
	style, out := p.status.style, p.status.out
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		if call.lines >= maxShownLines || call.bytes >= maxShownBytes {
			call.cut = true
			p.println(style.Dim("  │ … `sandbox logs` has the rest"))
			return
		}
		if p.open != out {
			p.EndLine()
			fmt.Fprint(out, style.Dim("  │ "))
		}
		body, ended := strings.CutSuffix(line, "\n")
		body = body[:min(len(body), maxShownBytes-call.bytes)]
		fmt.Fprint(out, style.Dim(termtext.Escape(body)))
		p.open = out
		call.bytes += len(body)
		if ended {
			call.lines++
			p.EndLine()
		}
	}
}

func (p *Progress) result(t event.Tool) {
	style := p.status.style
	call := p.calls[t.ID]
	delete(p.calls, t.ID)
	var outcome string
	switch {
	case t.Error != "":
		first, _, _ := strings.Cut(t.Error, "\n")
		outcome = style.Red("✗ ") + termtext.Short(first, 300)
	case t.ExitCode != nil && *t.ExitCode != 0:
		outcome = style.Red(fmt.Sprintf("✗ exit code %d", *t.ExitCode))
	case t.Diff != "":
		outcome = DiffSize(style, t.Diff)
	default:
		p.EndLine()
		return
	}
	p.returnTo(call)
	p.println("  " + outcome)
}
