package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/runner/internal/model"
	"github.com/sandbox/sandbox/tools"
)

// forEachProtocol runs a test once for each protocol.
func forEachProtocol(t *testing.T, test func(*testing.T, backend)) {
	for _, b := range []backend{named("gemini"), named("openai"), named("responses"), named("anthropic")} {
		t.Run(b.name, func(t *testing.T) { test(t, b) })
	}
}

// fails checks that the next request ends in an error that has want in its message or its hint, and not the key.
func (c *conversation) fails(want string) error {
	c.t.Helper()
	_, err := c.try()
	_, hint := fault.Describe(err)
	if told := fmt.Sprint(err, " ", hint, c.retries()); err == nil || !strings.Contains(told, want) || strings.Contains(told, c.server.Key()) {
		c.t.Errorf("got %q, want an error with %q and without the key", told, want)
	}
	return err
}

func TestPassingFailuresAreRetriedAndLeaveNothing(t *testing.T) {
	void := fakemodel.Say("void").And(look("void"))
	forEachProtocol(t, func(t *testing.T, b backend) {
		// The cases wait for their retries side by side. Opening sets the environment, which rules out t.Parallel.
		var cases sync.WaitGroup
		defer cases.Wait()
		for name, step := range map[string]fakemodel.Step{
			"429": fakemodel.Status(429, "slow down"), "500": fakemodel.Status(500, "oops"), "503": fakemodel.Overloaded(),
			"HTML 502": fakemodel.BadGateway(), "error event": void.StreamError(), "bare error": void.BareStreamError(),
			"cut": void.Cut(), "cut inside": void.CutInsideEvent(), "reset": void.Reset(), "empty": fakemodel.Empty(),
			"only thought": fakemodel.Say(""), "wrong shape": fakemodel.Raw("data: {\"candidates\":[7],\"choices\":7}\n\n"),
		} {
			c := b.open(t, step, fakemodel.Say("Fine."))
			cases.Go(func() {
				reply, err := c.try()
				if err != nil {
					t.Errorf("%s: %v", name, err)
				}
				equal(t, name+": reply", shown(reply.Message), []chat.Part{{Text: fakemodel.Thought, Thought: true}, {Text: "Fine."}})
				equal(t, name+": retries", len(c.retries()), 1)
			})
		}
	})
}

func TestLastingFailuresEndWithAHint(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, b backend) {
		key := b.start(t).Key()
		for _, c := range []struct {
			want  string
			is    error
			steps []fakemodel.Step
		}{
			{"used up", nil, []fakemodel.Step{fakemodel.DailyQuota()}},
			{"used up", nil, []fakemodel.Step{fakemodel.Status(429, "Your prepayment credits are depleted.")}},
			{"wait of 1h0m0s", nil, []fakemodel.Step{fakemodel.RateLimit(time.Hour)}},
			{"bad [key] here", nil, []fakemodel.Step{fakemodel.Status(400, "bad "+key+" here")}},
			{"_API_KEY", nil, []fakemodel.Step{fakemodel.Status(401, key)}},
			{"model's name", nil, []fakemodel.Step{fakemodel.Status(404, "no")}},
			{"stopped the reply", nil, []fakemodel.Step{look("a").Withheld()}},
			{"empty reply (tried 3 times)", nil, []fakemodel.Step{fakemodel.Empty(), fakemodel.Empty(), fakemodel.Empty()}},
			{"Reword", chat.ErrPromptBlocked, []fakemodel.Step{fakemodel.BlockedPrompt()}},
			{"larger context", chat.ErrContextLimit, []fakemodel.Step{fakemodel.ContextLimit()}},
		} {
			talk := b.open(t, c.steps...)
			if err := talk.fails(c.want); c.is != nil && !errors.Is(err, c.is) {
				t.Errorf("%v is not %v", err, c.is)
			}
			equal(t, "attempts for "+c.want, len(talk.server.Requests()), len(c.steps))
		}
	})
}

func TestTheServersDelayIsKept(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.RateLimit(90*time.Second))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var told string
		_, err := c.model.Generate(ctx, c.req, func(p chat.Progress) { told = p.Retry; cancel() })
		if !errors.Is(err, context.Canceled) || !strings.HasSuffix(told, "trying again in 1m30s") {
			t.Errorf("got %v after %q", err, told)
		}
	})
}

func TestSilence(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, b backend) {
		c := b.open(t)
		c.server.Otherwise(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("a").Stall() })
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := c.model.Generate(ctx, c.req, func(chat.Progress) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("an interrupted stream gave %v", err)
		}
		t.Setenv("SANDBOX_MODEL_TIMEOUT", "30ms")
		c.reopen(b.model)
		_ = c.fails("sent nothing for 30ms (tried 3 times)")
	})
}

func TestTooMuchContext(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, b backend) {
		c := b.open(t)
		c.server.SetWindow(10)
		if err := c.fails("no longer fits"); !errors.Is(err, chat.ErrContextLimit) {
			t.Error(err)
		}
		if b.name != "responses" { // its refusal names no limit
			equal(t, "window", chat.Window(c.model), 10)
		}

		c.server.SetWindow(1 << 30)
		c.req.History[0].Parts = []chat.Part{{Media: &tools.Media{MIMEType: "image/png", Data: make([]byte, 3<<20)}}}
		c.req.History[0].Parts = slices.Repeat(c.req.History[0].Parts, 6)
		if err := c.fails("no longer fits"); !errors.Is(err, chat.ErrContextLimit) {
			t.Error(err)
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.Say("Direct."))
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, c.server.URL()+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		}))
		defer front.Close()
		c.next()
		c.say("Again.")
		t.Setenv("GOOGLE_GEMINI_BASE_URL", front.URL)
		t.Setenv("ANTHROPIC_BASE_URL", front.URL)
		t.Setenv("OPENAI_BASE_URL", front.URL+"/v1")
		c.reopen(b.model)
		_ = c.fails("Redirects are not followed")
		equal(t, "requests", len(c.server.Requests()), 1)
	})
}

func TestOpen(t *testing.T) {
	server := fakemodel.Gemini(t)
	for _, c := range []struct{ model, variable, value, want string }{
		{"", "GEMINI_API_KEY", "", "GEMINI_API_KEY"},
		{"", "GEMINI_API_KEY", "two\nlines", "control character"},
		{"", "GOOGLE_GEMINI_BASE_URL", "localhost:1", "not an http"},
		{"", "SANDBOX_MODEL_TIMEOUT", "5", "duration"},
		{"ollama:qwen", "SANDBOX_MODEL_TIMEOUT", "", "openai:NAME"},
		{"openai:", "OPENAI_API_KEY", "", "model's name"},
		{"openai:a", "OPENAI_BASE_URL", "", "OPENAI_BASE_URL"},
		{"openai:a", "SANDBOX_CONTEXT_WINDOW", "lots", "number of tokens"},
		{"openai:a", "SANDBOX_OPENAI_API", "both", "responses or chat"},
		{"anthropic:", "ANTHROPIC_API_KEY", "", "model's name"},
		{"anthropic:a", "ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY"},
		{"claude-opus-5-5", "GOOGLE_GEMINI_BASE_URL", "", "--model anthropic:claude-opus-5-5"},
		{"gpt-6", "GOOGLE_GEMINI_BASE_URL", "", "--model openai:gpt-6"},
		{"replay:testdata/absent.json", "GEMINI_API_KEY", "", "no such file"},
	} {
		use(t, server)
		t.Setenv(c.variable, c.value)
		model, err := model.Open(t.Context(), c.model)
		if kind, hint := fault.Describe(err); model != nil || kind != fault.Usage || !strings.Contains(fmt.Sprint(err, hint), c.want) {
			t.Errorf("%+v: got %v (%s; %s)", c, err, kind, hint)
		}
	}
	equal(t, "connections", server.Connections(), 0)
}
