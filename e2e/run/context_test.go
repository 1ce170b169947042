package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

// summarising answers each request for a summary, and leaves the others to answer.
func summarising(answer func(fakemodel.Request) fakemodel.Step) func(fakemodel.Request) fakemodel.Step {
	return func(r fakemodel.Request) fakemodel.Step {
		if len(r.Tools) == 0 {
			return fakemodel.Say("SUMMARY OF THE WORK")
		}
		return answer(r)
	}
}

// A model that never gets to see a result asks for it again.
func TestSummaryKeepsTheResultThatCausedIt(t *testing.T) {
	u := newUser(t)
	u.Write("big", "the first line\n"+strings.Repeat(strings.Repeat("x", 99)+"\n", 1500))
	model := u.Model()
	model.SetWindow(20_000)
	model.Otherwise(summarising(func(r fakemodel.Request) fakemodel.Step {
		if results := r.Results(); len(results) > 0 && strings.Contains(results[0].Output, "the first line") {
			return fakemodel.Say("I have read it.")
		}
		return fakemodel.Use(tools.ReadFile{Path: "big"}).InputTokens(900_000)
	}))
	u.Run("run", "task").OK().Says("summarised", "I have read it.")
}

func TestSummaryKeepsANewRequestWhole(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Say("done"), fakemodel.ContextLimit())
	model.Otherwise(summarising(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("done") }))
	u.Pipe(strings.Repeat("an old log. ", 20_000), "run").OK()
	request := strings.Repeat("a new log. ", 9000) + "Explain it."
	u.Pipe(request, "run", "--resume", "latest").OK().Says("summarised")
	last := model.LastRequest()
	harness.Has(t, last.History[0].Text(), "SUMMARY OF THE WORK")
	if !strings.HasSuffix(last.Last().Text(), request) {
		t.Errorf("%d of the request's %d bytes reached the model", len(last.Last().Text()), len(request))
	}
}

// The instructions fill most of this context, and no summary would change that.
func TestSmallContextIsNotSummarisedAtEveryStep(t *testing.T) {
	u := newUser(t)
	u.Write("AGENTS.md", strings.Repeat("Indent with tabs. ", 1700))
	model := u.Model(fakemodel.Shell("printf %060000d 0"))
	model.SetWindow(18_000)
	steps := 0
	model.Otherwise(summarising(func(fakemodel.Request) fakemodel.Step {
		steps++
		if steps > 6 {
			return fakemodel.Say("done")
		}
		return fakemodel.Shell(fmt.Sprint("echo ", steps))
	}))
	if r := u.Run("run", "-y", "task").OK().Says("context is full"); strings.Count(r.Stderr, "summarised") > 2 {
		t.Errorf("it was summarised again and again: %s", r)
	}
}

func TestRefusalAfterASummaryKeepsTheConversation(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Say("half").Truncated().InputTokens(900_000), fakemodel.Say("SUMMARY OF THE WORK"), fakemodel.ContextLimit())
	model.Otherwise(summarising(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("done") }))
	u.Run("run", "the one task").OK()
	harness.Has(t, model.LastRequest().History[0].Text(), "SUMMARY OF THE WORK", "the one task")

	model.Append(fakemodel.ContextLimit())
	u.Run("run", "a task").Exits(1).Says("The prompt alone is too long")
}
