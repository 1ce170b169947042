package fakemodel

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// failureCounter counts the failures that a server reports.
type failureCounter struct {
	testing.TB
	failures atomic.Int32
}

func (w *failureCounter) Errorf(string, ...any) { w.failures.Add(1) }

// probe sends requests by hand to a server that always has an answer.
type probe struct {
	*Server
	w                  *failureCounter
	path, header, auth string
}

func newProbe(t *testing.T, start func(testing.TB, ...Step) *Server, path, header, auth string) probe {
	w := &failureCounter{TB: t}
	s := start(w)
	s.Otherwise(func(Request) Step { return Say("Yes.") })
	return probe{s, w, path, header, auth}
}

// expect checks that body is refused with want and fails the test, or is accepted if want is empty.
func (p probe) expect(want, body string) {
	t := p.w.TB
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL()+p.path, strings.NewReader(body))
	must.Succeed(t, err)
	req.Header.Set(p.header, p.auth)
	resp, err := http.DefaultClient.Do(req)
	must.Succeed(t, err)
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	refused, failed := resp.StatusCode != http.StatusOK, p.w.failures.Swap(0) > 0
	if refused != (want != "") || failed != refused || !strings.Contains(string(answer), want) {
		t.Errorf("%.400s\ngot %d %.300s (test failed: %t), want %q", body, resp.StatusCode, answer, failed, want)
	}
}

const prompt = `{"role":"user","parts":[{"text":"a"}]}`

func geminiPath(version, model string) string {
	return "/" + version + "/models/" + model + ":streamGenerateContent?alt=sse"
}

func geminiProbe(t *testing.T) probe {
	return newProbe(t, Gemini, geminiPath("v1beta", "gemini-4-neon"), "x-goog-api-key", geminiKey)
}

func contents(each ...string) string { return `{"contents":[` + strings.Join(each, ",") + `]}` }
func with(members string) string     { return `{"contents":[` + prompt + `],` + members + `}` }
func user(parts string) string       { return `{"role":"user","parts":[` + parts + `]}` }
func model(parts string) string      { return `{"role":"model","parts":[` + parts + `]}` }

func TestGeminiChecksTheConversation(t *testing.T) {
	const (
		callA, callB = `{"functionCall":{"id":"1","name":"a"}}`, `{"functionCall":{"id":"2","name":"b"}}`
		a, b         = `{"functionResponse":{"id":"1","name":"a","response":{}}}`, `{"functionResponse":{"id":"2","name":"b","response":{}}}`
	)
	signed := func(signature []byte) string {
		return fmt.Sprintf(`{"thoughtSignature":%q,%s`, base64.StdEncoding.EncodeToString(signature), callA[1:])
	}
	good := model(signed(sign("", "a{}")))
	both := model(signed(sign("", "a{}")) + "," + callB)
	edited := func(old, replacement string) string {
		return contents(prompt, good, user(strings.Replace(a, old, replacement, 1)))
	}
	nested := edited(`"response":{}`, `"response":{},"parts":[{"inlineData":{"mimeType":"image/png","data":"AQ=="}}]`)
	p := geminiProbe(t)
	for _, c := range [][2]string{
		{"", contents(prompt, both, user(a+","+b))},
		{"ids, names and order", contents(prompt, both, user(b+","+a))},
		{"number of function response parts", contents(prompt, both, user(a), user(b))},
		{"number of function response parts", contents(prompt, good, prompt)},
		{"ids, names and order", edited(`"1"`, `"9"`)},
		{"ids, names and order", edited(`"a"`, `"z"`)},
		{"required field", edited(`,"response":{}`, "")},
		{"referenced name", edited(`{}`, `{"output":[{"$ref":"x"}]}`)},
		{"text shares", contents(prompt, good, user(a+`,{"text":"a"}`))},
		{"response turn comes immediately", contents(prompt, user(a))},
		{"call turn comes immediately", contents(good, user(a))},
		{"ending with a model turn", contents(prompt, model(`{"text":"a"}`))},
		{"missing a thought_signature", contents(prompt, model(callA), user(a))},
		{"", contents(prompt, model(callA), user(a), model(`{"text":"a"}`), prompt)},
		{"Corrupted", contents(prompt, model(signed(sign("", "b{}"))), user(a))},
		{"Corrupted", contents(prompt, model(signed([]byte("skip_thought_signature_validator"))), user(a))},
		{"not specified", contents()},
		{"valid role", contents(`{"role":"tool","parts":[{"text":"a"}]}`)},
		{"must not be empty", contents(user(""))},
		{"oneof", contents(user(`{"text":""}`))},
		{"oneof", contents(user(`{"thoughtSignature":"AQ=="}`))},
		{"Unknown name", contents(user(`{"text":"a","x":1}`))},
		{"MIME", contents(user(`{"inlineData":{"mimeType":"image/gif","data":"AQ=="}}`))},
		{"Unknown name", with(`"x":1`)},
		{"unexpected token", contents(prompt) + "}"},
		{"thinking budget", with(`"generationConfig":{"thinkingConfig":{"thinkingBudget":0}}`)},
		{"candidateCount", with(`"generationConfig":{"candidateCount":1}`)},
		{"maxOutputTokens", with(`"generationConfig":{"maxOutputTokens":2000000}`)},
		{"", nested},
	} {
		p.expect(c[0], c[1])
	}
	p.path = geminiPath("v1beta", "gemini-2.5-pro")
	p.expect("Multimodal", nested)
}

func TestGeminiChecksDeclarations(t *testing.T) {
	declared := func(d string) string { return with(`"tools":[{"functionDeclarations":[` + d + `]}]`) }
	schema := func(s string) string {
		return declared(`{"name":"a","parametersJsonSchema":{"type":"object",` + s + `}}`)
	}
	many := `{"name":"a"}`
	for i := range maxFunctions {
		many += fmt.Sprintf(`,{"name":"a%d"}`, i)
	}
	const search = `"tools":[{"googleSearch":{}},{"functionDeclarations":[{"name":"a"}]}]`
	p := geminiProbe(t)
	for _, c := range [][2]string{
		{"", schema(`"properties":{"p":{"$ref":"#"}}`)},
		{"ref loop", schema(`"properties":{"p":{"$ref":"#"}},"required":["p"]`)},
		{"undefined schema", schema(`"properties":{"p":{"$ref":"#/no"}}`)},
		{"unspecified property", schema(`"required":["p"]`)},
		{"must be a number", schema(`"exclusiveMinimum":true`)},
		{"boolean or an object", schema(`"items":[]`)},
		{"depth", schema(strings.Repeat(`"items":{`, 40) + strings.Repeat("}", 40))},
		{"function name", declared(`{"name":"1"}`)},
		{"Duplicate", declared(`{"name":"a"},{"name":"a"}`)},
		{"At most", declared(many)},
		{"mutually exclusive", declared(`{"name":"a","parameters":{},"parametersJsonSchema":{}}`)},
		{"type object", declared(`{"name":"a","parametersJsonSchema":{"type":"string"}}`)},
		{"Unknown name", declared(`{"name":"a","parameters":{"type":"object","additionalProperties":false}}`)},
		{"no type", declared(`{"name":"a","parameters":{"type":"object","properties":{"p":{"type":"array"}}}}`)},
		{"include_server_side", with(search)},
		{"", with(search + `,"toolConfig":{"includeServerSideToolInvocations":true}`)},
	} {
		p.expect(c[0], c[1])
	}
}

func TestGeminiChecksKeyModelAndScript(t *testing.T) {
	p := geminiProbe(t)
	long := contents(user(`{"text":"` + strings.Repeat("a", 3000) + `"}`))
	bodies := []string{long, strings.Replace(long, `a"`, `b"`, 1), contents(prompt)}
	for _, body := range bodies {
		p.expect("", body)
	}
	for i, r := range p.Requests() {
		if string(r.Body) != bodies[i] {
			t.Errorf("request %d was recorded as %s", i, r.Body)
		}
	}
	p.Otherwise(nil)
	p.expect("no step for request 4", long)
	for _, p.path = range []string{geminiPath("v1", "gemini-flash-latest"), geminiPath("v1beta", "gemini-2.0-flash")} {
		p.expect("is not found", long)
	}
	p.auth = "wrong"
	p.expect("API key not valid", long)
	p.auth = ""
	p.expect("unregistered", long)
}

func TestOpenAIChecksTheConversation(t *testing.T) {
	const (
		ask    = `{"role":"user","content":"a"}`
		calls  = `{"role":"assistant","content":"","tool_calls":[{"id":"1","type":"function","function":{"name":"a","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"1","content":"a"}`
		good   = `{"model":"m","stream":true,"messages":[` + ask + "," + calls + "," + result + `]}`
	)
	p := newProbe(t, OpenAI, "/v1/chat/completions", "Authorization", "Bearer "+openAIKey)
	p.expect("", good)
	for _, c := range [][3]string{
		{"content type", `"content":""`, `"content":null`},
		{"content type", `"1","content":"a"`, `"1","content":[]`},
		{"arguments", `"{}"`, `"{"`},
		{"id of its own", `"id":"1"`, `"id":""`},
		{"must answer", `_id":"1"`, `_id":"2"`},
		{"must be followed", result, ask},
		{"last message", "," + result, ""},
		{"at the beginning", ask, ask + `,{"role":"system","content":"a"}`},
		{"too short", `"stream"`, `"tools":[],"stream"`},
		{"function name", `"stream"`, `"tools":[{"type":"function","function":{"name":"a.b"}}],"stream"`},
		{"Unknown name", `"stream"`, `"max_completion_tokens":1,"stream"`},
	} {
		p.expect(c[0], strings.Replace(good, c[1], c[2], 1))
	}
	p.auth = "Bearer wrong"
	p.expect("Incorrect API key", good)
}
