package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
)

// Bounds on how much of the user's attention a container can claim.
const (
	maxQuestions = 16 // hosts that wait for an answer
	// After a no, the same host is refused without a question for this long. Each further no doubles the time.
	firstSilence = time.Minute
	// Each question that ends without a yes takes a token from a bucket. While that is empty, nothing is asked.
	refusalBurst = 5
	refusalEvery = 30 * time.Second
	// The pause after a withdrawn question, so that a key meant for it does not answer the next.
	withdrawalPause = time.Second
)

// verdict is how a question ended.
type verdict struct {
	allowed bool
	by      event.Decider
	reason  string
}

// question is shared by all the connections that wait for one host.
type question struct {
	target   hostrule.Target
	waiting  int
	withdraw context.CancelFunc
	done     chan struct{}
	verdict  verdict
}

// silence is the time after a no in which its host is refused without a question.
type silence struct {
	verdict verdict
	until   time.Time
	length  time.Duration
}

// questions asks the user about hosts, one at a time.
type questions struct {
	config Config
	policy *policy
	asking sync.WaitGroup
	// turn is held by the question on the screen, and guards budget.
	turn   chan struct{}
	budget bucket

	mu       sync.Mutex
	pending  map[hostrule.Rule]*question
	silenced map[hostrule.Rule]silence
}

func newQuestions(c Config, p *policy) *questions {
	return &questions{
		config:   c,
		policy:   p,
		turn:     make(chan struct{}, 1),
		budget:   bucket{burst: refusalBurst, every: refusalEvery},
		pending:  map[hostrule.Rule]*question{},
		silenced: map[hostrule.Rule]silence{},
	}
}

func unanswered(reason string) verdict { return verdict{by: event.ByNobody, reason: reason} }

const (
	nobodyToAsk = "there is nobody to ask"
	gaveUp      = "the program gave up before the user answered"
)

// await waits for the verdict on t. The question is withdrawn when the ctx of every caller that waits for it has ended.
func (qs *questions) await(ctx context.Context, t hostrule.Target) verdict {
	if _, nobody := qs.config.Asker.(ask.Nobody); nobody || qs.config.Asker == nil {
		return unanswered(nobodyToAsk)
	}
	q, refused := qs.join(t)
	if q == nil {
		return refused
	}
	select {
	case <-q.done:
		return q.verdict
	case <-ctx.Done():
	}
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.waiting--
	if q.waiting == 0 {
		qs.retire(t.Rule(), q)
	}
	return unanswered(gaveUp)
}

// join returns the question about t, which it starts if need be, or else the verdict that takes its place.
func (qs *questions) join(t hostrule.Target) (*question, verdict) {
	rule := t.Rule()
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if s := qs.silenced[rule]; time.Now().Before(s.until) {
		return nil, s.verdict
	}
	if q := qs.pending[rule]; q != nil {
		q.waiting++
		return q, verdict{}
	}
	if len(qs.pending) >= maxQuestions {
		return nil, verdict{by: event.ByGuard, reason: "too many other hosts are waiting for the user's answer"}
	}
	ctx, withdraw := context.WithCancel(context.Background())
	q := &question{target: t, waiting: 1, withdraw: withdraw, done: make(chan struct{})}
	qs.pending[rule] = q
	qs.asking.Go(func() { qs.resolve(ctx, q) })
	return q, verdict{}
}

// resolve asks a question, and hands its verdict to the connections that wait for it.
func (qs *questions) resolve(ctx context.Context, q *question) {
	q.verdict = qs.ask(ctx, q.target)
	// A question that was withdrawn because its host has been granted meanwhile ends as a yes.
	if by, named := qs.policy.named(q.target); named && q.verdict.by == event.ByNobody {
		q.verdict = verdict{allowed: true, by: by}
	}
	rule := q.target.Rule()
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if !q.verdict.allowed && q.verdict.by == event.ByUser {
		length := max(firstSilence, 2*qs.silenced[rule].length)
		qs.silenced[rule] = silence{verdict: q.verdict, until: time.Now().Add(length), length: length}
	}
	qs.retire(rule, q)
	close(q.done)
}

// settle withdraws the questions that a grant has answered, so that their connections go on.
func (qs *questions) settle() {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range qs.pending {
		if _, named := qs.policy.named(q.target); named {
			q.withdraw()
		}
	}
}

// retire withdraws a question, and takes it off the pending ones. The caller holds qs.mu.
func (qs *questions) retire(rule hostrule.Rule, q *question) {
	q.withdraw()
	if qs.pending[rule] == q {
		delete(qs.pending, rule)
	}
}

// ask waits for its turn on the screen, and then asks the user about t.
func (qs *questions) ask(ctx context.Context, t hostrule.Target) verdict {
	select {
	case qs.turn <- struct{}{}:
	case <-ctx.Done():
		return unanswered(gaveUp)
	}
	// The turn is given up after pause, which only a withdrawn question sets.
	var pause time.Duration
	defer func() { time.AfterFunc(pause, func() { <-qs.turn }) }()
	if by, ok := qs.policy.named(t); ok {
		return verdict{allowed: true, by: by}
	}
	if !qs.budget.ready() {
		return verdict{by: event.ByGuard, reason: "questions are paused, because several in a row were refused or withdrawn"}
	}
	answer, err := qs.config.Asker.Ask(ctx, qs.wording(t))
	switch {
	case errors.Is(err, ask.ErrNobody):
		return unanswered(nobodyToAsk)
	case err != nil:
		qs.budget.take()
		pause = withdrawalPause
		return unanswered("the question was not answered")
	case answer.Verdict == ask.No:
		qs.budget.take()
		if answer.Reason != "" {
			return verdict{by: event.ByUser, reason: "the user said no: " + answer.Reason}
		}
		return verdict{by: event.ByUser, reason: "the user said no"}
	}
	qs.keep(t.Rule(), answer.Verdict)
	return verdict{allowed: true, by: event.ByUser}
}

func (qs *questions) wording(t hostrule.Target) ask.Question {
	q := ask.Question{Kind: ask.Host, Title: fmt.Sprintf("Allow a connection to %s?", t), Scope: t.Rule().String()}
	if t.Host == hostrule.Loopback {
		q.Title = fmt.Sprintf("Allow a connection to %s, which is port %d of this machine?", t, t.Port)
	}
	if qs.config.Command != nil {
		q.Body = qs.config.Command()
	}
	return q
}

// keep makes a yes last as long as the user said.
func (qs *questions) keep(rule hostrule.Rule, reach ask.Verdict) {
	if reach == ask.Once {
		return
	}
	if reach == ask.Always && qs.config.Remember != nil {
		if err := qs.config.Remember(rule.String()); err != nil {
			qs.config.Sink.Warn(fmt.Sprintf("%s is allowed for this session only, since the answer was not saved: %v", rule, err))
		}
	}
	qs.policy.grant(rule, event.BySession)
}
