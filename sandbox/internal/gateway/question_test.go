package gateway

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/profiles"
)

// user answers when the test does.
type user struct {
	asked     chan ask.Question
	answers   chan ask.Answer
	withdrawn chan struct{}
}

func newUser() user {
	return user{make(chan ask.Question, 100), make(chan ask.Answer, 100), make(chan struct{}, 100)}
}

func (u user) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	u.asked <- q
	select {
	case a := <-u.answers:
		return a, nil
	case <-ctx.Done():
		u.withdrawn <- struct{}{}
		return ask.Answer{}, ctx.Err()
	}
}

func (u user) config() Config {
	c := mode(profiles.NetworkAsk)
	c.Asker, c.Command = u, func() string { return "npm install" }
	return c
}

func (w *world) awaitWaiting(n int) {
	w.t.Helper()
	wait.Until(w.t, fmt.Sprint(n, " connections wait"), func() bool {
		w.questions.mu.Lock()
		defer w.questions.mu.Unlock()
		waiting := 0
		for _, q := range w.questions.pending {
			waiting += q.waiting
		}
		return waiting == n
	})
}

func TestFiftyConnectionsAskOnce(t *testing.T) {
	u := newUser()
	w := newWorld(t, u.config())
	w.route(outside+":443", serveTCP(t, echo))
	var clients []raw
	for range 50 {
		clients = append(clients, w.request("a.test:443"))
	}
	w.awaitWaiting(50)
	if resolved, _, _ := w.seen(); len(resolved) != 0 {
		t.Errorf("resolved %q before the answer", resolved)
	}
	if q := <-u.asked; q.Kind != ask.Host || !strings.Contains(q.Title, "a.test:443") || q.Body != "npm install" || q.Scope != "a.test" {
		t.Errorf("asked %+v", q)
	}
	clients[0].Close()
	w.awaitWaiting(49)
	u.answers <- ask.Answer{Verdict: ask.Once}
	for _, c := range clients[1:] {
		if r := c.reply(); r.status != http.StatusOK {
			t.Fatalf("the answer is %v", r)
		}
	}
	if len(u.asked) != 0 {
		t.Errorf("asked %d more times", len(u.asked))
	}
}

func TestHowFarAnAnswerReaches(t *testing.T) {
	for verdict, want := range map[ask.Verdict]struct {
		status, questions  int
		grants, remembered []string
	}{
		ask.No:      {http.StatusForbidden, 1, nil, nil},
		ask.Once:    {http.StatusOK, 2, nil, nil},
		ask.Session: {http.StatusOK, 1, []string{"a.test"}, nil},
		ask.Always:  {http.StatusOK, 1, []string{"a.test"}, []string{"a.test"}},
	} {
		u := newUser()
		c := u.config()
		var remembered []string
		c.Remember = func(entry string) error {
			remembered = append(remembered, entry)
			return nil
		}
		w := newWorld(t, c)
		w.route(outside+":80", serveHTTP(t, sayHost))
		for range 2 {
			u.answers <- ask.Answer{Verdict: verdict, Reason: "use the cache"}
			if r := w.get("http://a.test/"); r.status != want.status || verdict == ask.No && !strings.Contains(r.body, "use the cache") {
				t.Errorf("verdict %d: %v", verdict, r)
			}
		}
		w.Close()
		if len(u.asked) != want.questions || !slices.Equal(w.Grants(), want.grants) || !slices.Equal(remembered, want.remembered) {
			t.Errorf("verdict %d: %d questions, grants %q, remembered %q", verdict, len(u.asked), w.Grants(), remembered)
		}
	}
}

func TestAClientThatGivesUpWithdrawsItsQuestion(t *testing.T) {
	for _, request := range []string{
		"CONNECT a.test:443 HTTP/1.1\r\n\r\n",
		"POST http://a.test/ HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody",
		"\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbb",
	} {
		u := newUser()
		w := newWorld(t, u.config())
		c := w.open(request)
		<-u.asked
		c.Close()
		wait.Until(t, "the question is withdrawn", func() bool { return len(u.withdrawn) == 1 })
		w.Close()
		if e := w.last(); e.Allowed || e.Flag != "--allow-host a.test" {
			t.Errorf("recorded %+v", e)
		}
	}
}

func TestAFloodOfHostsAsksAFewQuestions(t *testing.T) {
	u := newUser()
	w := newWorld(t, u.config())
	var waiting []raw
	for i := range maxQuestions {
		waiting = append(waiting, w.request(fmt.Sprintf("h%d.test:443", i)))
	}
	w.awaitWaiting(maxQuestions)
	if r := w.request("more.test:443").reply(); !strings.Contains(r.body, "too many") {
		t.Errorf("the answer is %v", r)
	}
	for range waiting {
		u.answers <- ask.Answer{}
	}
	for _, c := range waiting {
		c.reply()
	}
	if len(u.asked) != refusalBurst {
		t.Errorf("asked %d questions", len(u.asked))
	}
}

func TestANoStandsLongerEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUser()
		qs := newQuestions(u.config(), &policy{})
		var askedAt []int
		for minute := range 8 {
			u.answers <- ask.Answer{}
			if v := qs.await(t.Context(), hostrule.Target{Host: "a.test", Port: 443}); v.allowed || v.by != event.ByUser {
				t.Fatalf("the verdict is %+v", v)
			}
			if len(u.asked) > len(askedAt) {
				askedAt = append(askedAt, minute)
			}
			time.Sleep(time.Minute)
		}
		if want := []int{0, 1, 3, 7}; !slices.Equal(askedAt, want) {
			t.Errorf("asked in the minutes %v, want %v", askedAt, want)
		}
	})
}
