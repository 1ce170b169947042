package run_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestFailedAttemptsAreRetriedAndRunNothing(t *testing.T) {
	u := newUser(t)
	void := fakemodel.Shell("echo void >> f")
	u.Model(
		fakemodel.RateLimit(10*time.Millisecond), void.Cut(), fakemodel.Shell("echo 1 >> f"),
		void.StreamError(), fakemodel.Shell("echo 2 >> f"),
		void.Finish("MALFORMED_FUNCTION_CALL"), fakemodel.Shell("echo 3 >> f"),
		fakemodel.Say("half").Reset(), fakemodel.Say("whole"))
	r := u.Run("run", "-y", "--profile", "standard", "task").OK()
	if got := u.Read("f"); got != "1\n2\n3\n" || r.Stdout != "whole\n" {
		t.Errorf("the file holds %q after %s", got, r)
	}
}

func TestFailuresThatNoRetryMends(t *testing.T) {
	for want, step := range map[string]fakemodel.Step{
		"quota":   fakemodel.DailyQuota(),
		"SAFETY":  fakemodel.Say("no").Withheld(),
		"NOVEL":   fakemodel.Say("no").Finish("NOVEL"),
		"blocked": fakemodel.BlockedPrompt(),
	} {
		t.Run(want, func(t *testing.T) {
			u := newUser(t)
			model := u.Model(fakemodel.Shell("echo x > f; echo offending"), step, fakemodel.Say("done"))
			o := decode(t, u.Run("run", "-y", "-o", "json", "task").Exits(1))
			harness.Has(t, o.Error.Message, want)
			if len(o.Changes) != 1 {
				t.Errorf("the work was lost: %+v", o)
			}
			u.Run("run", "--resume", "latest", "go on").OK()
			result := model.Requests()[2].History[2].Parts[0].Result
			if strings.Contains(result.Output, "offending") == (want == "blocked") {
				t.Errorf("the history holds %+v", result)
			}
		})
	}
}

func TestReplyCutByTheOutputLimitIsContinued(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Say("first half, ").Truncated(), fakemodel.ThoughtsOnly(), fakemodel.Say("second half"))
	u.Run("run", "task").OK().Says("first half, second half")
	model.Append(fakemodel.ThoughtsOnly(), fakemodel.ThoughtsOnly(), fakemodel.ThoughtsOnly())
	u.Run("run", "task").Exits(1).Says("MAX_TOKENS")
}

func TestInterruptEndsAStalledReply(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Say("so far").Stall())
	p := u.Start(u.Command("run", "task"))
	wait.Until(t, "the model is asked", func() bool { return len(model.Requests()) == 1 })
	must.Succeed(t, p.Process.Signal(syscall.SIGINT))
	p.Wait().Exits(130)
	u.AwaitNoContainer()
}

// The model answers only once the container is up, which it never would be if it waited for the answer.
func TestContainerStartsDuringTheFirstRequest(t *testing.T) {
	u := newUser(t)
	asked, started := make(chan struct{}), make(chan struct{})
	u.Model(fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		close(asked)
		<-started
		return fakemodel.Say("done")
	}))
	p := u.Start(u.Command("run", "task"))
	<-asked
	wait.Until(t, "the container starts", func() bool { return u.Session().Container.ID != "" })
	close(started)
	p.Wait().OK()
}

// Tool output can be shortened; the model's own words can only be summarised.
func TestLongSessionFitsTheContext(t *testing.T) {
	for means, step := range map[string]func(i int) fakemodel.Step{
		"shortened": func(i int) fakemodel.Step { return fakemodel.Shell(fmt.Sprintf("printf %%030000d %d", i)) },
		"summarised": func(i int) fakemodel.Step {
			return fakemodel.Say(strings.Repeat("Thinking aloud. ", 2000)).And(fakemodel.Shell(fmt.Sprint("echo ", i)))
		},
	} {
		t.Run(means, func(t *testing.T) {
			u := newUser(t)
			model := u.Model(fakemodel.Use(tools.SaveMemory{Title: "Plan", Content: "Keep the API stable."}))
			model.SetWindow(100_000)
			var steps atomic.Int64
			model.Otherwise(func(r fakemodel.Request) fakemodel.Step {
				if len(r.Tools) == 0 {
					return fakemodel.Say("SUMMARY OF THE WORK")
				}
				if i := steps.Add(1); i < 30 {
					return step(int(i))
				}
				return fakemodel.Say("done")
			})
			// The first time the limit is learnt from a refusal, and from then on it is kept.
			r := u.Run("run", "-y", "the one task").OK().Says("context is full", "context is filling up", means)
			last := model.LastRequest()
			harness.Has(t, last.System, "Keep the API stable.")
			harness.Has(t, last.History[0].Text(), "the one task")
			if summarised := strings.Contains(last.History[0].Text(), "SUMMARY OF THE WORK"); summarised != (means == "summarised") ||
				strings.Count(r.Stderr, "context is full") != 1 {
				t.Errorf("summarised: %t, after %d refusals", summarised, strings.Count(r.Stderr, "context is full"))
			}
		})
	}
}

func TestOpenAIModel(t *testing.T) {
	u := newUser(t)
	model := fakemodel.OpenAI(t, fakemodel.Shell("echo $((6*7))"), fakemodel.Call("read_file", `{"path":`), fakemodel.Say("done"))
	u.Setenv(model.Env()...)
	u.Run("run", "-y", "-m", "openai:local", "task").OK()
	got := model.Results()
	harness.Has(t, got[0].Output, "42")
	harness.Has(t, got[1].Output+got[1].Error, "could not be read")
	if tools := strings.Join(model.Requests()[0].Tools, " "); strings.Contains(tools, "google_web_search") {
		t.Errorf("search is offered: %s", tools)
	}
}
