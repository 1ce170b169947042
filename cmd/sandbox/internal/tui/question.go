package tui

import (
	"cmp"
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/editor"
	"github.com/sandbox/sandbox/internal/session/ask"
)

// A question takes its keys only when all of it has been on the screen for readTime, and nothing has been written for
// pauseTime. Until then keys go to the prompt, so that a y in the middle of a sentence approves nothing.
const (
	readTime  = 300 * time.Millisecond
	pauseTime = time.Second
)

// holdTime is how long a key waits for a second one, which would show that it began a word and is no answer.
const holdTime = 400 * time.Millisecond

// asker implements ask.Asker for a screen.
type asker struct {
	screen *screen
	// turn is held for the whole of a question.
	turn chan struct{}
}

// Ask implements ask.Asker.
func (a *asker) Ask(ctx context.Context, asked ask.Question) (answer ask.Answer, err error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return answer, ctx.Err()
	}
	s := a.screen
	q := &question{Question: asked, answer: make(chan ask.Answer, 1)}
	s.send(func() tea.Cmd {
		s.question = q
		s.placeQuestion()
		return nil
	})
	select {
	case answer = <-q.answer:
	case <-s.life.Done():
		err = ask.ErrNobody
	case <-ctx.Done():
		s.send(func() tea.Cmd {
			s.question = nil
			return nil
		})
	}
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return ask.Answer{}, err
	}
	return answer, nil
}

// question is the one that is being asked.
type question struct {
	ask.Question
	answer chan ask.Answer
	// rows is what stands above the choices, and printed says that its body went to the scrollback instead.
	rows    []string
	printed bool
	// shown is when the last of it reached the terminal.
	shown time.Time
	// armed says that its keys answer it, and arming that a timer is running to decide that.
	armed, arming bool
	// held is a yes that counts unless the user writes on.
	held *option
	// reason is set once the user has said no.
	reason *editor.Editor
}

// option is a key that answers.
type option struct {
	key, label string
	verdict    ask.Verdict
}

// refusal is the answer of Esc, and of a no with its reason.
var refusal = option{label: "no", verdict: ask.No}

func (q *question) options() []option {
	switch q.Kind {
	case ask.Confirm:
		return []option{{"y", "yes", ask.Once}, {"n", "no", ask.No}}
	case ask.Host:
		return []option{
			{"y", "yes, once", ask.Once},
			{"s", "for this session", ask.Session},
			{"a", "always for this folder", ask.Always},
			{"n", "no", ask.No},
		}
	default:
		return []option{
			{"y", "yes", ask.Once},
			{"a", "always in this session: " + q.Scope, ask.Session},
			{"n", "no, and say why", ask.No},
			{"e", "everything in this session, as --yes", ask.Everything},
		}
	}
}

// arm sets a timer for the moment from which the question may take its keys. If the user writes meanwhile, the timer
// arms nothing, and the next update sets another.
func (s *screen) arm() tea.Cmd {
	q := s.question
	if q == nil || q.armed || q.arming {
		return nil
	}
	if q.shown.IsZero() {
		if s.printing {
			return nil // Some of it may not have reached the terminal yet.
		}
		q.shown = time.Now()
	}
	q.arming = true
	timeLeft := func() time.Duration { return max(readTime-time.Since(q.shown), pauseTime-time.Since(s.typing.last)) }
	return after(timeLeft(), func() tea.Cmd {
		q.arming = false
		q.armed = !q.shown.IsZero() && timeLeft() <= 0
		return nil
	})
}

// chosen returns the option that a key picks, if a question is taking answers now.
func (s *screen) chosen(key tea.KeyPressMsg) (option, bool) {
	q := s.question
	if q == nil || !q.armed || q.reason != nil || q.held != nil {
		return option{}, false
	}
	for _, o := range q.options() {
		if strings.ToLower(key.Text) == o.key {
			return o, true
		}
	}
	return option{}, false
}

func (s *screen) answers(key tea.KeyPressMsg) bool {
	_, ok := s.chosen(key)
	return ok
}

// questionKey reports whether the question has used a key.
func (s *screen) questionKey(key tea.KeyPressMsg) (cmd tea.Cmd, used bool) {
	q := s.question
	o, chosen := s.chosen(key)
	// A lasting yes, or any yes while a draft is in the prompt, waits in case it is the first letter of a word.
	mustHold := o.verdict > ask.Once || (o.verdict == ask.Once && !s.editor.Empty())
	switch name := key.String(); {
	case name == "esc" || name == "ctrl+c":
		s.interrupt()
		s.settle(refusal, "")
	case q.reason != nil:
		if q.reason.Key(key) {
			s.typing.last = time.Time{}
			s.settle(refusal, strings.TrimSpace(q.reason.Take().Text))
		}
	case chosen && o.verdict == ask.No && console.IsAboutCall(q.Kind):
		q.reason = editor.New(s.style, "What should the model do instead? (Enter to skip)")
		q.reason.Resize(s.width-1, 1)
	case name == "enter" && q.held != nil:
		s.settle(*q.held, "")
	case chosen && mustHold:
		q.held = &o
		cmd = after(holdTime, func() tea.Cmd {
			if s.question == q && q.held == &o {
				s.settle(o, "")
			}
			return nil
		})
	case chosen:
		s.settle(o, "")
	default:
		return nil, false
	}
	return cmd, true
}

// settle answers the question, and takes it off the screen.
func (s *screen) settle(o option, reason string) {
	q := s.question
	s.recordAnswer(o)
	if q.printed && q.Kind == ask.Edit {
		s.out.DiffShown(q.Body)
	}
	s.question = nil
	q.answer <- ask.Answer{Verdict: o.verdict, Reason: reason}
}
