package model_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/tools"
)

func TestEachRequestIsAPrefixOfTheNext(t *testing.T) {
	png := tools.Media{MIMEType: "image/png", Data: []byte("\x89PNG")}
	forAll(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.Say("Two.").And(look("a")).And(look("b")), look("c"), fakemodel.Say("Done."), fakemodel.Say("Yes."), fakemodel.Say("No."))
		c.req.Tools = append(c.req.Tools, tools.Builtin()...)
		c.next()
		c.answer(tools.Result{Output: "A", Media: []tools.Media{png}}, tools.Result{Error: "B"})
		c.next()
		c.answer(tools.Result{Output: "C"})
		c.next()
		c.say("Sure?")
		c.next()
		c.req.History[4].Parts[0].Result.Output = "shortened"
		c.say("Still?")
		c.next()

		sent := c.server.Requests()
		for i := 1; i < len(sent)-1; i++ {
			if err := sent[i].Extends(sent[i-1]); err != nil {
				t.Errorf("request %d: %v", i+1, err)
			}
		}
		if sent[4].Extends(sent[3]) == nil {
			t.Error("a shortened result went unnoticed")
		}
	})
}

func TestCachedTokensAreAPartOfTheInput(t *testing.T) {
	forAll(t, func(t *testing.T, b backend) {
		used := b.open(t, fakemodel.Say("Hello.").InputTokens(1000).CachedTokens(700)).next().Usage
		equal(t, "tokens", []int64{used.Input, used.Cached}, []int64{1000, 700})
	})
}

func thoughtsIn(history []chat.Message) (n int) {
	for _, m := range history {
		for _, p := range m.Parts {
			if p.Thought {
				n++
			}
		}
	}
	return n
}

func TestThinkingGoesBackUntilTheServerRefusesIt(t *testing.T) {
	for _, b := range []backend{named("anthropic"), named("responses")} {
		t.Run(b.name, func(t *testing.T) {
			c := b.open(t, look("a"), fakemodel.Say("Next.").And(look("b")), look("c"), look("d"), fakemodel.Say("Done."))
			step := func() int {
				c.next()
				c.answer(tools.Result{Output: "long"})
				return thoughtsIn(c.lastRequest().History)
			}
			step()
			step()
			c.req.History[2].Parts[0].Result.Output = "short"
			equal(t, "thoughts after history was shortened", step(), 2)
			c.server.Tolerate()
			c.server.Rekey()
			equal(t, "thoughts after a change of key", step(), 0)
			c.next()
			equal(t, "thoughts made since", thoughtsIn(c.lastRequest().History), 1)
			equal(t, "refusals", len(c.server.Rejections()), 1)
		})
	}
}

func TestPDFsReachTheModel(t *testing.T) {
	pdf := tools.Media{MIMEType: "application/pdf", Data: []byte("%PDF-1.7")}
	for _, b := range []backend{named("gemini"), named("anthropic"), named("responses")} {
		c := b.open(t, look("a"), fakemodel.Say("Read."))
		c.req.History[0].Parts = append(c.req.History[0].Parts, chat.Part{Media: &pdf})
		c.next()
		c.answer(tools.Result{Media: []tools.Media{pdf}})
		c.next()
		sent := c.lastRequest()
		equal(t, b.name+" prompt", slices.ContainsFunc(sent.History[0].Parts, func(p chat.Part) bool { return p.Media != nil }), true)
		equal(t, b.name+" result", sent.Results()[0].Media, []tools.Media{pdf})
	}
}

func TestCallIDsOfOtherServersAreMadeAcceptable(t *testing.T) {
	forAll(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.Say("Done."))
		for _, id := range []string{"functions.look:0", "same", "same", "call_7_0", ""} {
			call := &chat.Call{ID: id, Name: "look", Args: []byte("{}")}
			c.req.History = append(c.req.History, chat.Message{Role: chat.Assistant, Parts: []chat.Part{{Text: "\n"}, {Call: call}}})
			c.answer(tools.Result{Output: " "})
		}
		c.next()
		equal(t, "retries", c.retries(), nil)
	})
}

func TestSchemasThatOneProviderRefuses(t *testing.T) {
	forAll(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.Say("Done."))
		c.req.Tools[0].Schema = json.RawMessage(`{"anyOf":[{"properties":{"by_name":{"type":"array"}}},{"$ref":"#/$defs/id"}],` +
			`"$defs":{"id":{"properties":{"by_id":{"$ref":"#/anyOf/0"}}}}}`)
		c.next()
		c.sent("by_name", "by_id")
	})
}

func TestOpenAITakes128Tools(t *testing.T) {
	for _, b := range []backend{named("openai"), named("responses")} {
		c := b.open(t, fakemodel.Say("Done."))
		c.server.Tolerate()
		for i := range 128 {
			c.req.Tools = append(c.req.Tools, tools.Declaration{Name: fmt.Sprint("tool", i)})
		}
		c.next()
		equal(t, b.name, []int{len(c.lastRequest().Tools), chat.MaxTools(c.model)}, []int{128, 128})
	}
	equal(t, "a server that has not refused", chat.MaxTools(named("openai").open(t).model), chat.UsualMaxTools)
}

func TestAnEmptyReplyIsAnAnswerWhereThatIsAllowed(t *testing.T) {
	forAll(t, func(t *testing.T, b backend) {
		c := b.open(t, fakemodel.Empty())
		c.req.AllowEmpty = true
		equal(t, "parts", c.next().Message.Parts, nil)
	})
}
