//go:build peer

package bench_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// peerCall is a call in the spelling that both programs take, and a text that its result must hold.
type peerCall struct{ tool, parameter, value, want string }

// peerModel plays calls to either program, one for each request, and then answers. It looks at no request but the last,
// so that its own time does not count. Unlike package fakemodel it takes the side requests that the peer makes.
type peerModel struct {
	calls []peerCall
	// atEnd runs before the answer, while every process of the task is alive.
	atEnd func()

	mu      sync.Mutex
	arrived []time.Time
	last    []byte
}

func (m *peerModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const reply = `{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10,"totalTokenCount":110}}`
	body, _ := io.ReadAll(r.Body) // A request that is cut short fails check.
	if !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		// The peer asks now and then whether the task goes round in circles.
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, reply, fmt.Sprintf(`{"text":%q}`, `{"unproductive_state_analysis":"It goes on.","unproductive_state_confidence":0}`))
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	turn, part := len(m.arrived), `{"text":"done"}`
	m.arrived, m.last = append(m.arrived, time.Now()), body
	if turn < len(m.calls) {
		call := m.calls[turn]
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":{%q:%q}}}`, call.tool, call.parameter, call.value)
	} else if m.atEnd != nil {
		m.atEnd()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: "+reply+"\n\n", part)
}

// check ends the benchmark unless every call was carried out. It returns when each request arrived.
func (m *peerModel) check(b *testing.B) []time.Time {
	b.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	var request struct {
		Contents []struct {
			Parts []struct {
				FunctionResponse *struct {
					Response struct{ Output, Error string }
				}
			}
		}
	}
	if err := json.Unmarshal(m.last, &request); err != nil || len(m.arrived) != len(m.calls)+1 {
		b.Fatalf("%d requests for %d calls; the last: %v", len(m.arrived), len(m.calls), err)
	}
	left := m.calls
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse == nil || len(left) == 0 {
				continue
			}
			if got := part.FunctionResponse.Response; got.Error != "" || !strings.Contains(got.Output, left[0].want) {
				b.Fatalf("%+v gave %+v", left[0], got)
			}
			left = left[1:]
		}
	}
	if len(left) > 0 {
		b.Fatalf("%d calls have no result", len(left))
	}
	return m.arrived
}
