package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sandbox/sandbox/tools"
)

// Step is the answer to one request. Every step works with every server unless its comment says otherwise.
type Step struct {
	text     string
	calls    []call
	sources  []Source
	finish   string
	blocked  bool
	thinking bool
	tokens   int
	cached   int
	ending   ending
	raw      string
	tooLong  bool
	failure  *failure
	answer   func(Request) Step
}

type call struct {
	name, args string
	// custom marks args as free text.
	custom bool
}

// failure is an HTTP error.
type failure struct {
	code    int
	message string
	// name is OpenAI's code for the error, if it has one.
	name  string
	html  bool
	delay time.Duration
	quota string
}

func (f *failure) Error() string { return f.message }

const (
	perMinute = "GenerateRequestsPerMinutePerProjectPerModel-FreeTier"
	perDay    = "GenerateRequestsPerDayPerProjectPerModel-FreeTier"
)

func invalid(format string, args ...any) *failure {
	return &failure{code: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

// Say answers with text, after a thought and in several chunks.
func Say(text string) Step { return Step{text: text, thinking: true} }

// Call calls any tool with any arguments, or with none if argsJSON is empty. Gemini cannot carry invalid JSON.
func Call(name, argsJSON string) Step {
	return Step{calls: []call{{name: name, args: argsJSON}}, thinking: true}
}

// CustomCall calls a tool that takes free text. It is for a lenient fake of the Responses API.
func CustomCall(name, input string) Step {
	return Step{calls: []call{{name: name, args: input, custom: true}}}
}

// Use calls built-in tools, in parallel if there are several.
func Use(args ...tools.Args) Step {
	var step Step
	for _, a := range args {
		encoded, err := json.Marshal(a)
		if err != nil {
			panic(err)
		}
		step = step.And(Call(a.ToolName(), string(encoded)))
	}
	return step
}

// Shell has the built-in shell tool run a command.
func Shell(command string) Step { return Use(tools.RunShellCommand{Command: command}) }

// Func decides on the answer when the request is there. It may block, and other requests go on meanwhile.
func Func(answer func(Request) Step) Step { return Step{answer: answer} }

// And adds the text and the calls of other to the same reply.
func (s Step) And(other Step) Step {
	s.text += other.text
	s.calls = slices.Concat(s.calls, other.calls)
	s.thinking = s.thinking || other.thinking
	return s
}

// Finish replaces the finish reason with the provider's own word, such as SAFETY or content_filter.
func (s Step) Finish(reason string) Step { s.finish = reason; return s }

// Truncated ends the reply at the output limit.
func (s Step) Truncated() Step { return s.Finish(maxTokens) }

// Withheld ends the reply for safety.
func (s Step) Withheld() Step { return s.Finish(safety) }

// InputTokens sets the size of the context that the reply reports.
func (s Step) InputTokens(n int) Step { s.tokens = n; return s }

// CachedTokens sets how much of the context the reply reports as read from the cache.
func (s Step) CachedTokens(n int) Step { s.cached = n; return s }

const (
	maxTokens = "MAX_TOKENS"
	safety    = "SAFETY"
)

// Empty is a reply that ends normally and holds nothing.
func Empty() Step { return Step{} }

// ThoughtsOnly is a reply that reaches the output limit while it is still thinking.
func ThoughtsOnly() Step { return Say("").Truncated() }

// BlockedPrompt refuses the input for its content.
func BlockedPrompt() Step { return Step{blocked: true} }

// ContextLimit says that the request has too many tokens, and names a limit just below its size.
func ContextLimit() Step { return Step{tooLong: true} }

// Raw answers with HTTP 200 and exactly this event stream.
func Raw(stream string) Step { return Step{raw: stream} }

// Source is a web page that supports the passage Quote of a grounded answer.
type Source struct{ Title, URL, Quote string }

// Grounded answers a search. It is for Gemini, and cites the sources only if the request asked for a search.
func Grounded(text string, sources ...Source) Step { return Step{text: text, sources: sources} }

// Status fails with an HTTP status and the provider's error object, without details.
func Status(code int, message string) Step {
	return Step{failure: &failure{code: code, message: message}}
}

// Overloaded is a 503.
func Overloaded() Step {
	return Status(http.StatusServiceUnavailable, "This model is currently experiencing high demand. Please try again later.")
}

// BadGateway is a proxy's 502, with a page of HTML.
func BadGateway() Step { return Step{failure: &failure{code: http.StatusBadGateway, html: true}} }

// RateLimit is a 429 for the quota of a minute, which asks for a delay.
func RateLimit(delay time.Duration) Step { return overQuota(perMinute, delay) }

// DailyQuota is a refusal that no wait mends: a 429 that names a short one, or from Anthropic a 400 for no credit.
func DailyQuota() Step { return overQuota(perDay, 10*time.Millisecond) }

func overQuota(quota string, delay time.Duration) Step {
	return Step{failure: &failure{code: http.StatusTooManyRequests, message: "You exceeded your current quota.", delay: delay, quota: quota}}
}
