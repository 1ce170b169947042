package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Prompter is an ask.Asker for commands that have no screen of their own. With no terminal, nobody can be asked.
type Prompter struct {
	// turn is held for the whole of a question.
	turn chan struct{}

	mu     sync.Mutex
	asking bool
	// guarded are the writers that have something held back.
	guarded []*guard
}

// New returns a Prompter, which opens the terminal only when it has a question.
func New() *Prompter { return &Prompter{turn: make(chan struct{}, 1)} }

// Ask implements ask.Asker. What was typed before the question appeared does not answer it.
func (p *Prompter) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ask.Answer{}, ctx.Err()
	}
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return ask.Answer{}, ask.ErrNobody
	}
	defer file.Close()
	p.hold()
	defer p.release()
	tty, err := takeTerminal(file)
	if err != nil {
		return ask.Answer{}, ask.ErrNobody
	}
	defer tty.restore()
	answer, err := converse(ctx, tty, q)
	if err != nil {
		fmt.Fprintln(tty)
	}
	if err != nil && ctx.Err() == nil && tty.closed() {
		return ask.Answer{}, ask.ErrNobody
	}
	if errors.Is(err, io.EOF) {
		return ask.Answer{Verdict: ask.No}, nil
	}
	return answer, err
}

// converse shows a question, and reads lines until one answers it.
func converse(ctx context.Context, tty *terminal, q ask.Question) (ask.Answer, error) {
	style := termtext.StyleFor(tty.File)
	fmt.Fprint(tty, draw(q, style, tty.size()))
	for {
		fmt.Fprint(tty, style.Bold(choices(q))+" ")
		line, err := tty.readLine(ctx)
		if err != nil {
			return ask.Answer{}, err
		}
		word, reason, _ := strings.Cut(line, " ")
		verdict, known := verdictOf(q.Kind, strings.ToLower(strings.TrimRight(word, ",:.")))
		// Only a no can have words after it. Anything else that has is a sentence, and approves nothing.
		isSentence := verdict != ask.No && reason != ""
		if !known || isSentence {
			continue
		}
		// Enter alone is a no that needs no reason.
		typedBareNo := verdict == ask.No && word != "" && reason == ""
		if typedBareNo && IsAboutCall(q.Kind) {
			fmt.Fprint(tty, "Reason for the model (Enter for none): ")
			reason, err = tty.readLine(ctx)
		}
		return ask.Answer{Verdict: verdict, Reason: strings.TrimSpace(reason)}, err
	}
}

// IsAboutCall reports whether a question of this kind decides a tool call of the model's.
func IsAboutCall(kind ask.Kind) bool { return kind != ask.Host && kind != ask.Confirm }

func choices(q ask.Question) string {
	switch q.Kind {
	case ask.Confirm:
		return "[y]es, [n]o:"
	case ask.Host:
		return "[y]es once, this [s]ession, [a]lways for this folder, [n]o:"
	default:
		return fmt.Sprintf("[y]es, [a]lways in this session (%s), [e]verything in this session, [n]o:", termtext.Line(q.Scope))
	}
}

func verdictOf(kind ask.Kind, word string) (verdict ask.Verdict, known bool) {
	switch word {
	case "", "n", "no":
		return ask.No, true
	case "y", "yes", "o", "once":
		return ask.Once, true
	case "s", "session":
		return ask.Session, kind != ask.Confirm
	case "e", "everything":
		return ask.Everything, IsAboutCall(kind)
	case "a", "always":
		if kind == ask.Host {
			return ask.Always, true
		}
		return ask.Session, kind != ask.Confirm
	}
	return ask.No, false
}
