package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

type provider struct {
	model string
	start func(testing.TB, ...fakemodel.Step) *fakemodel.Server
}

func providers() []provider {
	return []provider{
		{"gemini-3.8-flash", fakemodel.Gemini},
		{"openai:local", fakemodel.OpenAI},
		{"anthropic:claude-opus-5-5", fakemodel.Anthropic},
		{"openai:gpt-6", fakemodel.Responses},
	}
}

func TestEachRequestIsAPrefixOfTheNextUntilACompaction(t *testing.T) {
	for _, p := range providers() {
		t.Run(p.model, func(t *testing.T) {
			u := newUser(t)
			u.Write("AGENTS.md", "Indent with tabs.")
			model := p.start(t,
				fakemodel.Use(tools.SaveMemory{Title: "Port", Content: "It listens on 8123."}),
				fakemodel.Say("Editing.").And(fakemodel.Shell("echo Use spaces. > AGENTS.md; env")),
				fakemodel.Empty(),
				fakemodel.Shell("true").InputTokens(900_000).CachedTokens(800_000),
				fakemodel.Say("SUMMARY OF THE WORK"),
				fakemodel.Say("done").InputTokens(1000).CachedTokens(500))
			u.Setenv(model.Env()...)
			u.Run("run", "-y", "-m", p.model, "task").OK().Says("summarised", "cached)").Omits(model.Key())

			sent := model.Requests()
			for i := 1; i <= 3; i++ {
				if err := sent[i].Extends(sent[i-1]); err != nil {
					t.Errorf("request %d: %v", i+1, err)
				}
			}
			harness.Has(t, sent[5].System, "It listens on 8123.")
			if environment := sent[2].Results()[0].Output; strings.Contains(environment, "_API_KEY") {
				t.Errorf("a key is in the container: %s", environment)
			}
		})
	}
}

func TestSessionMovesThroughEveryProvider(t *testing.T) {
	u := newUser(t)
	for i, p := range append(providers(), providers()[2]) {
		model := p.start(t, fakemodel.Shell(fmt.Sprint("echo step-", i)), fakemodel.Say("done").InputTokens(1000).CachedTokens(700))
		u.Setenv(model.Env()...)
		args := []string{"run", "-y", "-o", "json", "-m", p.model, "task"}
		if i > 0 {
			args = append(args, "--resume", "latest")
		}
		u.Run(args...).OK().Says(`"cached_tokens"`)
		if got := len(model.Requests()[1].History); got != 4*i+3 {
			t.Errorf("%s was sent %d messages", p.model, got)
		}
	}
}

func TestAnthropicKeyIsPassedOnlyToAnotherModelsSession(t *testing.T) {
	u := newUser(t)
	claude := fakemodel.Anthropic(t)
	u.Setenv(claude.Env()...)
	model := u.Model(fakemodel.Shell("echo length ${#ANTHROPIC_API_KEY}"), fakemodel.Say("done"))
	u.Run("run", "-y", "-e", "ANTHROPIC_API_KEY", "task").OK().Says("--credential")
	harness.Has(t, model.Results()[0].Output, fmt.Sprint("length ", len(claude.Key())))
	u.Run("run", "-m", "anthropic:claude-opus-5-5", "-e", "ANTHROPIC_API_KEY", "task").Exits(2).Says("this model's key", "--credential")
}

func TestEmptyReplyAfterAResultIsNudgedOnce(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Shell("true"), fakemodel.Empty(), fakemodel.Say(""), fakemodel.Say("I am back."))
	u.Run("run", "-y", "task").OK().Says("without an answer")
	harness.Has(t, model.Requests()[2].Last().Text(), "Your reply was empty")
	u.Run("run", "--resume", "latest", "go on").OK().Says("I am back.")
}

func TestSearchThatTheKeyLacksIsOffForTheSession(t *testing.T) {
	u := newUser(t)
	search := fakemodel.Use(tools.GoogleWebSearch{Query: "go"})
	model := u.Model(search, fakemodel.Status(429, "You exceeded your current quota."), search, fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK().Says("search is off for this session")
	sent := model.Requests()
	harness.Has(t, sent[3].Results()[0].Error, "Search is off")
	if err := sent[3].Extends(sent[0]); err != nil {
		t.Error(err)
	}
}
