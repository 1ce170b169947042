package model_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/tools"
)

// deltas is a stream that ends with [DONE] and gives no finish reason.
func deltas(each ...string) fakemodel.Step {
	var stream strings.Builder
	for _, d := range each {
		fmt.Fprintf(&stream, "data: {\"error\":null,\"choices\":[{\"delta\":%s}]}\n\n", d)
	}
	return fakemodel.Raw(stream.String() + "data: [DONE]\n\n")
}

func TestOpenAICallsAsServersSendThem(t *testing.T) {
	piece := func(index int, id, name, args string) string {
		return fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%q,"function":{"name":%q,"arguments":%s}}]}`, index, id, name, args)
	}
	for name, c := range map[string]struct {
		step fakemodel.Step
		want string
	}{
		"one index, new ids":    {deltas(piece(0, "x", "a", `"{}"`), piece(0, "y", "a", `"{}"`)), "a{} a{} "},
		"one index, no ids":     {deltas(piece(0, "", "a", `"{\"n\":1}"`), piece(0, "", "a", `"{\"n\":2}"`)), `a{"n":1} a{"n":2} `},
		"id on each fragment":   {deltas(piece(0, "x", "a", `"{\"n\""`), piece(0, "x", "a", `":1}"`)), `a{"n":1} `},
		"new id each time":      {deltas(piece(0, "x", "a", `""`), piece(0, "y", "", `"{\"n\""`), piece(0, "z", "", `":1}"`)), `a{"n":1} `},
		"new id and the name":   {deltas(piece(0, "x", "a", `"{\"n\""`), piece(0, "y", "a", `":1}"`)), `a{"n":1} `},
		"two without arguments": {deltas(piece(0, "x", "a", `""`), piece(0, "y", "a", `""`)), "a{} a{} "},
		"interleaved, one id":   {deltas(piece(0, "x", "a", `"{"`), piece(1, "x", "b", `"{"`), piece(0, "", "", `"}"`), piece(1, "", "", `"}"`)), "a{} b{} "},
		"object and null":       {deltas(piece(0, "x", "a", `{"n":1}`), piece(1, "y", "b", `null`)), `a{"n":1} b{} `},
		"malformed":             {fakemodel.Call("a", `{"n":`).And(fakemodel.Call("b", `[1]`)), "a{}! b{}! "},
		"stop after calls":      {fakemodel.Call("a", "{}").Finish("stop"), "a{} "},
	} {
		talk := named("openai").open(t, c.step, fakemodel.Say("Done."))
		got := ""
		for _, call := range talk.next().Message.Calls() {
			got += call.Name + string(call.Args)
			if call.Malformed != "" {
				got += "!"
			}
			got += " "
		}
		equal(t, name, got, c.want)
		talk.answer(tools.Result{}, tools.Result{})
		talk.next()
	}
}

func TestOpenAIThinkTagsSplitAnywhere(t *testing.T) {
	const content = "\n<think>a < b</think>\n\nUse <think>."
	for i := range len(content) {
		c := named("openai").open(t, deltas(fmt.Sprintf(`{"content":%q}`, content[:i]), fmt.Sprintf(`{"content":%q}`, content[i:])))
		equal(t, content[:i], c.next().Message.Parts, []chat.Part{{Text: "a < b", Thought: true}, {Text: "Use <think>."}})
	}
}

func TestOpenAIStateGoesBackAndNeedsNoKey(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	c := named("openai").open(t, deltas(`{"reasoning_details":[{"z":1,"a":2}]}`,
		`{"reasoning_details":[{"b":3}],"tool_calls":[{"id":"x","function":{"name":"look"},`+extra+`}]}`), fakemodel.Say("Done."))
	t.Setenv("OPENAI_API_KEY", "")
	c.reopen("openai:local")
	c.next()
	c.answer(tools.Result{})
	c.next()
	for _, want := range []string{extra, `"reasoning_details":[{"z":1,"a":2},{"b":3}]`} {
		equal(t, want, bytes.Contains(c.lastRequest().Body, []byte(want)), true)
	}
}

func TestOpenAIModelWithoutVision(t *testing.T) {
	c := named("openai").open(t, fakemodel.Status(500, "image input is not supported"), fakemodel.Say("Done."))
	c.req.History[0].Parts = []chat.Part{{Media: &tools.Media{MIMEType: "image/png", Data: []byte{1}}}}
	c.next()
	equal(t, "told", strings.Contains(c.lastRequest().Last().Text(), "left out"), true)
}

func TestOpenAIServerSetUpErrors(t *testing.T) {
	b := named("openai")
	_ = b.open(t, fakemodel.Status(500, "tools param requires --jinja flag")).fails("Start the server with")

	c := b.open(t, fakemodel.Raw(`data: {"error":{"code":400,"type":"exceed_context_size_error","message":"too big","n_ctx":4096}}`+"\n\n"))
	equal(t, "window before", chat.Window(c.model), 0)
	equal(t, "is a context limit", errors.Is(c.fails("too big"), chat.ErrContextLimit), true)
	equal(t, "window after", chat.Window(c.model), 4096)
}

func TestOpenAICallWrittenAsText(t *testing.T) {
	b := named("openai")
	for _, text := range []string{
		`<tool_call>{"name":"look"}</tool_call>`,
		`{"name": "look", "arguments": {"at": "a"}}`,
		"I will look.\n```json\n{\n  \"name\": \"look\",\n  \"parameters\": {}\n}\n```\n",
		"<function=look>\n<parameter=at>a</parameter>\n</function>",
	} {
		asText := fakemodel.Say(text)
		equal(t, text, len(b.open(t, asText, look("a")).next().Message.Calls()), 1)
	}
	asText := fakemodel.Say("<function=look></function>")
	_ = b.open(t, asText, asText, asText).fails("--tool-call-parser")

	for _, answer := range []string{`{"name": "my-package", "arguments": {}}`, "<function=look></function> is how Qwen writes it."} {
		equal(t, "answer", b.open(t, fakemodel.Say(answer)).next().Message.Text(), answer)
	}
}

func TestOpenAIContentAsAnArray(t *testing.T) {
	c := named("openai").open(t, deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]}`,
		`{"content":[{"type":"text","text":"Hel"}]}`, `{"content":"lo."}`))
	equal(t, "parts", c.next().Message.Parts, []chat.Part{{Text: "Hm.", Thought: true}, {Text: "Hello."}})
}

func TestOpenAIReasoningContentGoesBackOnlyWhereItIsWanted(t *testing.T) {
	const field = `"reasoning_content":"` + fakemodel.Thought
	b, done := named("openai"), fakemodel.Say("Done.")
	c := b.open(t, look("a"), done, done, fakemodel.Status(400, "reasoning_content is not permitted"), done)
	c.server.WantReasoning()
	c.next()
	c.answer(tools.Result{})
	c.next()
	c.sent(field)

	// A resumed session has not seen the server send any, and learns from one refusal.
	c.server.Tolerate()
	c.reopen(b.model)
	c.say("More.")
	c.next()
	equal(t, "refusals", len(c.server.Rejections()), 1)
	c.sent(field)

	c.req.History = []chat.Message{c.req.History[0], c.req.History[3], c.req.History[4]}
	c.next()
	equal(t, "sent to a server that refuses it", bytes.Contains(c.lastRequest().Body, []byte(field)), false)
}

func TestResponsesAdaptsToWhatAnAccountOrAModelLacks(t *testing.T) {
	done := fakemodel.Say("Done.")
	c := named("responses").open(t, done, fakemodel.Status(400, "Your organization must be verified to generate reasoning summaries."), done,
		fakemodel.Status(400, "Encrypted content is not supported with this model."), done, done)
	c.next()
	c.sent(`"summary":"auto"`, `"prompt_cache_key"`)
	for _, gone := range []string{`"summary":"auto"`, `"include"`, `"include"`} {
		c.say("More.")
		c.next()
		equal(t, gone, bytes.Contains(c.lastRequest().Body, []byte(gone)), false)
	}
}

func TestResponsesFailureInsideAStream(t *testing.T) {
	c := named("responses").open(t,
		fakemodel.Raw(`data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"too big"}}}`+"\n\n"),
		fakemodel.Raw(`data: {"type":"error","code":"insufficient_quota","message":"no more"}`+"\n\n"))
	equal(t, "is a context limit", errors.Is(c.fails("too big"), chat.ErrContextLimit), true)
	_ = c.fails("used up")
}
