package fakemodel

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// ruleCase breaks a good request by replacing a piece of it, and names a piece of the refusal.
type ruleCase struct{ old, new, refusal string }

// checkRules also sends each bad request to a lenient server, which takes it.
func checkRules(t *testing.T, start func(testing.TB, ...Step) *Server, path, good string, cases []ruleCase) {
	exacting, lenient := start(t), start(t)
	exacting.Tolerate()
	lenient.Lenient()
	ask := func(server *Server, body string) (int, string) {
		server.Otherwise(func(Request) Step { return Say("Fine.") })
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL()+path, strings.NewReader(body))
		must.Succeed(t, err)
		req.Header.Set("Authorization", "Bearer "+server.Key())
		req.Header.Set("anthropic-version", "2023-06-01")
		resp, err := http.DefaultClient.Do(req)
		must.Succeed(t, err)
		defer resp.Body.Close()
		answer, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, string(answer)
	}
	if status, answer := ask(exacting, good); status != http.StatusOK {
		t.Fatalf("the good request got %s", answer)
	}
	for _, c := range cases {
		bad := strings.Replace(good, c.old, c.new, 1)
		if status, answer := ask(exacting, bad); status == http.StatusOK || !strings.Contains(answer, c.refusal) {
			t.Errorf("%+v got %d %.200s", c, status, answer)
		}
		if status, answer := ask(lenient, bad); status != http.StatusOK {
			t.Errorf("%+v got %s from a lenient server", c, answer)
		}
	}
}

func TestAnthropicRules(t *testing.T) {
	const (
		call   = `{"type":"tool_use","id":"x","name":"look","input":{}}`
		result = `{"type":"tool_result","tool_use_id":"x"}`
		limit  = `"max_tokens":9000,`
		good   = `{"model":"claude-opus-5-5",` + limit + `"stream":true,"tools":[{"name":"look","input_schema":{"type":"object"}}],"messages":[` +
			`{"role":"user","content":"Go."},{"role":"assistant","content":[` + call + `]},{"role":"user","content":[` + result + `]}]}`
	)
	checkRules(t, Anthropic, "/v1/messages?beta=true", good, []ruleCase{
		{limit, "", "max_tokens"},
		{limit, limit + `"novel":1,`, "Unknown name"},
		{limit, limit + `"temperature":0,`, "sampling"},
		{limit, limit + `"tool_choice":{"type":"any"},`, "tool_choice"},
		{limit, limit + `"thinking":{"type":"enabled","budget_tokens":2000},`, "not supported"},
		{limit, limit + `"thinking":{"type":"disabled"},`, "not supported"},
		{limit, limit + `"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},`, "block_binding"},
		{"opus-5-5", "unknown", "model"},
		{`{"type":"object"}`, `{"type":"object","anyOf":[]}`, "top level"},
		{`"Go."`, `""`, "text content"},
		{`"id":"x"`, `"id":"a.b"`, "match"},
		{call, call + "," + call, "unique"},
		{call, `{"type":"text","text":"No call."}`, "No tool call"},
		{call, `{"type":"thinking","thinking":"Hm.","signature":"forged"},` + call, "signature"},
		{result, `{"type":"text","text":"First."},` + result, "No tool output"},
		{result + "]}", result + `]},{"role":"assistant","content":"So"}`, "prefill"},
	})
}

func TestResponsesRules(t *testing.T) {
	const (
		call   = `{"type":"function_call","call_id":"x","name":"look","arguments":"{}"},`
		output = `{"type":"function_call_output","call_id":"x","output":""}`
		tool   = `"name":"look","strict":false,"parameters":{"type":"object"}`
		good   = `{"model":"gpt-6","stream":true,"store":false,"tools":[{"type":"function",` + tool + `}],` +
			`"input":[{"role":"user","content":"Go."},` + call + output + `]}`
	)
	checkRules(t, Responses, "/v1/responses", good, []ruleCase{
		{`"store":false,`, "", "store"},
		{`"strict":false,`, "", "strict"},
		{tool, `"function":{` + tool + `}`, "Unknown name"},
		{`{"type":"object"}`, `{"type":"object","properties":{"a":{"type":"array"}}}`, "missing items"},
		{call, "", "No tool call"},
		{output, `{"role":"user","content":"More."}`, "No tool output"},
		{call, `{"type":"reasoning","id":"rs_1"},` + call, "summary"},
		{call, `{"type":"reasoning","id":"rs_1","summary":[]},` + call, "not found"},
		{call, `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"forged"},` + call, "invalid_encrypted_content"},
		{`"call_id":"x","name"`, `"id":"fc_pair1","call_id":"x","name"`, "required 'reasoning' item"},
	})
}
