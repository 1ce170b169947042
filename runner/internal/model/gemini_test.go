package model_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/tools"
)

func TestGeminiFinishReasons(t *testing.T) {
	for _, reason := range []string{"SAFETY", "RECITATION", "LANGUAGE", "OTHER", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "TOO_MANY_TOOL_CALLS", "NEW_REASON"} {
		_ = named("gemini").open(t, look("a").Finish(reason)).fails(reason)
	}
	for _, reason := range []string{"MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"} {
		equal(t, reason, named("gemini").open(t, look("a").Finish(reason), fakemodel.Say("Fine.")).next().Message.Text(), "Fine.")
	}
}

func TestGeminiRefusedSignaturesAreDroppedOnce(t *testing.T) {
	c := named("gemini").open(t, look("a"), look("b"), fakemodel.Say("Done."))
	first := c.next().Message.Parts[1].Signature
	c.answer(tools.Result{})
	c.server.Tolerate()
	c.server.Rekey()
	second := c.next().Message.Parts[1].Signature
	c.answer(tools.Result{})
	c.next()

	equal(t, "rejections", c.server.Rejections(), []string{"Corrupted thought signature."})
	sent := c.lastRequest().History
	equal(t, "old signature", base64.URLEncoding.EncodeToString(sent[1].Parts[0].Signature), "skip_thought_signature_validator")
	equal(t, "new signature", sent[3].Parts[0].Signature, second)
	equal(t, "the caller's history", c.req.History[1].Parts[1].Signature, first)
}

func TestGeminiKeepsSignedPartsApart(t *testing.T) {
	c := named("gemini").open(t, fakemodel.Raw(`data: {"candidates":[{"finishReason":"STOP","content":{"parts":[`+
		`{"text":"t","thought":true,"thoughtSignature":"AQ=="},{"text":"a"},{"text":"b","thoughtSignature":"Ag=="},{"text":"c"}]}}]}`+"\n\n"))
	equal(t, "parts", c.next().Message.Parts, []chat.Part{
		{Text: "t", Thought: true, Signature: []byte{1}}, {Text: "a"}, {Text: "b", Signature: []byte{2}}, {Text: "c"},
	})
}

func TestGeminiAdaptsToWhatAModelLacks(t *testing.T) {
	c := named("gemini").open(t, fakemodel.Status(400, "Thinking is not enabled for this model."), look("a"),
		fakemodel.Status(400, "Multimodal function responses are not supported for this model."), fakemodel.Say("Done."))
	c.next()
	c.answer(tools.Result{Media: []tools.Media{{MIMEType: "image/png", Data: []byte{1}}}})
	c.next()
	equal(t, "asked for thoughts at first", bytes.Contains(c.server.Requests()[0].Body, []byte("includeThoughts")), true)
	equal(t, "asks for thoughts", bytes.Contains(c.lastRequest().Body, []byte("includeThoughts")), false)
	equal(t, "parts of the last message", len(c.lastRequest().Last().Parts), 2)
}

func TestGeminiAliasAndPastedKey(t *testing.T) {
	c := named("gemini").open(t, fakemodel.Say("Hello."))
	t.Setenv("GEMINI_API_KEY", c.server.Key()+"\r\n")
	c.reopen("gemini-flash-latest")
	equal(t, "text", c.next().Message.Text(), "Hello.")
}

func TestSearchCitesByByteOffset(t *testing.T) {
	c := named("gemini").open(t, fakemodel.Overloaded(), fakemodel.Grounded("東京 is big. Köln is old.",
		fakemodel.Source{Title: "A", URL: "https://a.example", Quote: "東京 is big."},
		fakemodel.Source{Title: "B", URL: "https://b.example", Quote: "Köln is old."},
	), fakemodel.Raw(`data: {"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"東京"}]},"groundingMetadata":{`+
		`"groundingChunks":[{},{"web":{"uri":"u"}}],"groundingSupports":[{},{"segment":{"endIndex":1},"groundingChunkIndices":[0,1,9]},`+
		`{"segment":{"endIndex":99},"groundingChunkIndices":[1,-1]}]}}]}`+"\n\n"))
	for _, want := range []string{
		"東京 is big.[1] Köln is old.[2]\n\nSources:\n[1] A (https://a.example)\n[2] B (https://b.example)",
		"東[1]京[1]\n\nSources:\n[1] Untitled (u)",
	} {
		text, _, err := c.model.(chat.Searcher).Search(t.Context(), "cities")
		equal(t, fmt.Sprint("search with error ", err), text, want)
	}
}

func TestGeminiStreamWithComments(t *testing.T) {
	c := named("gemini").open(t, fakemodel.Raw(": keep-alive\n\n:\r\n\r\nevent: message\n"+
		`data: {"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`+"\n: ping\n\n\n"+
		`data: {"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"b"}]}}]}`+"\r\n\r\n: bye"))
	equal(t, "text", c.next().Message.Text(), "ab")
}

func TestSearchWaitsOnlyForALimitThatPasses(t *testing.T) {
	c := named("gemini").open(t, fakemodel.RateLimit(time.Millisecond), fakemodel.Status(429, "You exceeded your current quota."))
	_, _, err := c.model.(chat.Searcher).Search(t.Context(), "cities")
	equal(t, "cannot search", errors.Is(err, chat.ErrNoSearch), true)
	equal(t, "requests", len(c.server.Requests()), 2)
}
