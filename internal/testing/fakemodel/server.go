// Package fakemodel is for tests: model servers on loopback that speak the protocols of Gemini, Anthropic and
// OpenAI, and answer from a script. They distrust the client, and refuse whatever the real services are documented or
// reported to refuse. They were not compared with a live service, so passing here does not prove that
// one would agree.
package fakemodel

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
)

const maxBody = 20 << 20

// dialect is one provider's protocol.
type dialect interface {
	// accept checks a request. It runs under the server's lock.
	accept(r *http.Request, body []byte) (accepted, *failure)
	reply(w *events, to accepted, step Step)
	refuse(w http.ResponseWriter, f failure)
	tooLong(tokens, limit int) failure
}

// accepted is a request that broke no rule.
type accepted struct {
	Request
	tokens      int
	cached      int
	search      bool
	wantsUsage  bool
	wantsSealed bool
	secret      string
	binding     binding
}

// Server is a fake model. Each accepted request takes the script's next step. A request that is refused, or that
// finds no step, fails the test.
type Server struct {
	t        testing.TB
	url      string
	key      string
	env      []string
	dialect  dialect
	closing  chan struct{}
	accepted atomic.Int64

	mu             sync.Mutex
	script         []Step
	otherwise      func(Request) Step
	log            requestLog
	rejections     []string
	tolerant       bool
	lenient        bool
	wantsReasoning bool
	window         int
	secret         string
}

func start(t testing.TB, d dialect, key string, steps []Step) *Server {
	s := &Server{t: t, key: key, dialect: d, closing: make(chan struct{}), script: slices.Clone(steps), window: 1 << 20}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.accepted.Add(1)
		}
	}
	server.Start()
	s.url = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Env returns the key and the base URL, as NAME=VALUE.
func (s *Server) Env() []string { return slices.Clone(s.env) }

// Key is the only API key that the server takes. It is distinctive enough to search for.
func (s *Server) Key() string { return s.key }

// URL is the server's address, without a path.
func (s *Server) URL() string { return s.url }

// Connections counts the connections that were ever made.
func (s *Server) Connections() int { return int(s.accepted.Load()) }

// Append adds steps to the script.
func (s *Server) Append(steps ...Step) { s.locked(func() { s.script = append(s.script, steps...) }) }

// Otherwise answers every request that finds the script empty. answer may be called from many goroutines at once.
func (s *Server) Otherwise(answer func(Request) Step) { s.locked(func() { s.otherwise = answer }) }

// Requests returns the accepted requests so far, in order.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = s.log.all() })
	return requests
}

// LastRequest returns the latest of [Server.Requests].
func (s *Server) LastRequest() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// Results returns every result that the model was sent, in order.
func (s *Server) Results() []chat.Result {
	var all []chat.Result
	for _, request := range s.Requests() {
		all = append(all, request.Results()...)
	}
	return all
}

// SetWindow sets the context's size; a token is four bytes of the body, apart from media. Since a client cannot know
// the limits on tokens and on the body, going past them gets the provider's error but does not fail the test.
func (s *Server) SetWindow(tokens int) { s.locked(func() { s.window = tokens }) }

// Rekey makes the thought signatures issued so far invalid, as a change of account or backend does.
func (s *Server) Rekey() { s.locked(func() { s.secret += "'" }) }

// Tolerate keeps refused requests from failing the test.
func (s *Server) Tolerate() { s.locked(func() { s.tolerant = true }) }

// Lenient is for other programs than ours, which use more of an API than the fake knows. It implies [Server.Tolerate].
// The fakes of Anthropic and of the Responses API then check only the key, the path and that a stream is asked for. The
// others take unknown fields at the top of a request, and keep their rules.
func (s *Server) Lenient() { s.locked(func() { s.lenient, s.tolerant = true, true }) }

// WantReasoning makes the fake of chat completions refuse a reply with calls that lacks reasoning_content, as DeepSeek does.
func (s *Server) WantReasoning() { s.locked(func() { s.wantsReasoning = true }) }

// Rejections returns the message of each refusal that was not scripted.
func (s *Server) Rejections() (messages []string) {
	s.locked(func() { messages = slices.Clone(s.rejections) })
	return messages
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(r)
	if err != nil {
		return // the client went away, as a killed one does
	}
	req, step := s.next(r, body)
	for step.answer != nil {
		step = step.answer(req.Request)
	}
	switch {
	case step.tooLong:
		s.dialect.refuse(w, s.dialect.tooLong(req.tokens, req.tokens-1))
	case step.failure != nil && step.failure.html:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(step.failure.code)
		fmt.Fprintf(w, "<html>\n<body><h1>%s</h1></body>\n</html>\n", http.StatusText(step.failure.code))
	case step.failure != nil:
		s.dialect.refuse(w, *step.failure)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		out := &events{w: w, gone: r.Context().Done(), closing: s.closing}
		req.tokens = cmp.Or(step.tokens, req.tokens)
		req.cached = cmp.Or(step.cached, req.cached)
		if step.raw != "" {
			fmt.Fprint(w, step.raw)
		} else {
			s.dialect.reply(out, req, step)
		}
		out.end(step.ending)
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength < 0 {
		return io.ReadAll(r.Body)
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

// next checks and records a request, and takes the step that answers it.
func (s *Server) next(r *http.Request, body []byte) (accepted, Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	req, refusal := s.dialect.accept(r, body)
	excused := s.tolerant || len(body) > maxBody
	if refusal == nil && req.tokens > s.window {
		refusal, excused = new(s.dialect.tooLong(req.tokens, s.window)), true
	}
	if refusal == nil {
		req.Body, req.secret = body, s.secret
		s.log.add(req.Request)
		if len(s.script) > 0 {
			step := s.script[0]
			s.script = s.script[1:]
			return req, step
		}
		if s.otherwise != nil {
			return req, Func(s.otherwise)
		}
		refusal = invalid("the script has no step for request %d, which ends with: %.500s", len(s.log.entries), body[max(0, len(body)-500):])
	}
	s.rejections = append(s.rejections, refusal.message)
	if !excused {
		s.t.Errorf("the fake model refused a request with %d: %s", refusal.code, refusal.message)
	}
	return req, Step{failure: refusal}
}
