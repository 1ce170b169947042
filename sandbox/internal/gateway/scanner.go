package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/decoy"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	// maxSearched is how much of one body, or of one connection that is not HTTP, is searched.
	maxSearched = 4 << 20
	// maxSendings bounds the records of each decoy. The bound is for each by itself, so that a flood of one hides no other.
	maxSendings = 50
)

// decoyScanner searches what leaves the container for the session's decoys. A nil one does nothing.
type decoyScanner struct {
	decoys *decoy.Set
	sink   event.Sink

	// mu also lets one search run at a time, which bounds their memory.
	mu     sync.Mutex
	seen   map[sending]bool
	counts map[string]int
}

// sending is what gets one record: a decoy that a program sent to a host.
type sending struct {
	name, host string
	by         event.Caller
}

func newDecoyScanner(c Config) *decoyScanner {
	if c.Decoys == nil {
		return nil
	}
	return &decoyScanner{decoys: c.Decoys, sink: c.Sink, seen: map[sending]bool{}, counts: map[string]int{}}
}

// search records each decoy in data. where says how data was sent.
func (s *decoyScanner) search(data []byte, where event.Decoy) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, match := range s.decoys.Search(data) {
		key := sending{match.Name, where.Host, where.Process}
		if s.seen[key] || s.counts[match.Name] == maxSendings {
			continue
		}
		s.seen[key] = true
		s.counts[match.Name]++
		where.Action = event.DecoySent
		where.Name = match.Name
		where.Encoding = match.Encoding
		s.sink.Emit(where)
		if s.counts[match.Name] == maxSendings {
			s.sink.Warn(fmt.Sprintf("%s was sent %d times, and the record leaves out the rest", match.Name, maxSendings))
		}
	}
}

// search looks through bytes that a flow's client sent outside any request.
func (f *flow) search(data []byte) {
	f.g.scanner.search(data, event.Decoy{Process: f.caller, Host: f.target.String()})
}

// searchRequest looks through a request before it is decided on. What it reads of the body, it puts back.
func (f *flow) searchRequest(c *client, req *http.Request, scheme string) {
	if f.g.scanner == nil {
		return
	}
	where := event.Decoy{Process: f.caller, Host: f.target.String(), Method: termtext.Short(req.Method, maxMethod), URL: f.urlOf(req, scheme)}
	var head bytes.Buffer
	fmt.Fprintf(&head, "%s\x00%s\x00%s\x00", req.Method, req.RequestURI, req.Host)
	for name, values := range req.Header {
		fmt.Fprintf(&head, "%s\x00%s\x00", name, strings.Join(values, "\x00"))
	}
	f.g.scanner.search(head.Bytes(), where)
	// An honest body of unknown length may wait for the response, which would then never come.
	mayWait := req.ContentLength < 0 && !f.g.answersAll
	if req.ContentLength == 0 || mayWait {
		return
	}
	if expectsContinue(req) {
		c.sendContinue()
		req.Header.Del("Expect")
	}
	c.readWithin(idleTimeout)
	defer c.readWithin(0)
	start, _ := io.ReadAll(io.LimitReader(req.Body, maxSearched)) // Whoever reads on meets the error again.
	req.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), req.Body))
	f.g.scanner.search(start, where)
}

// urlOf returns a request's URL with its query, which only a session with decoys records.
func (f *flow) urlOf(req *http.Request, scheme string) string {
	return termtext.Short(scheme+"://"+f.urlHost(scheme)+req.URL.RequestURI(), maxReason)
}

// LookedUp takes a name that a program asked the guest for. No lookup leaves the container.
func (g *Gateway) LookedUp(name string, caller event.Caller) {
	shown := termtext.Short(name, maxReason)
	g.scanner.search([]byte(name), event.Decoy{Process: caller, Host: shown})
	if g.answersAll {
		g.records.record(event.Network{
			Host: strings.ToLower(shown), Protocol: event.ProtocolLookup, By: event.ByGuard, Reason: "the name was looked up", Process: caller,
		})
	}
}
