package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
)

const token = "header-canary-0123456789"

// allow returns the flag that lets a session reach the site, with a blank before it.
func allow(site *harness.Site) string { return " --allow-host " + site.Host }

func demoServer(*http.Request) *mcp.Server { return mcptest.New("plain") }

func withToken(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func bearer() map[string]string { return map[string]string{"Authorization": "Bearer ${TOKEN}"} }

func TestRemoteServersGoThroughTheGateway(t *testing.T) {
	u := newUser(t, nil)
	streams := u.Serve(withToken(mcp.NewStreamableHTTPHandler(demoServer, nil)))
	legacy := u.Serve(withToken(mcp.NewSSEHandler(demoServer, nil)))
	mcptest.Configure(u, mcptest.Servers{
		"web": {HTTPURL: streams.LocalURL, Headers: bearer()}, "sse": {URL: legacy.LocalURL, Type: "sse", Headers: bearer()},
		"guess": {URL: legacy.LocalURL, Headers: bearer()}, "anonymous": {URL: streams.LocalURL},
	})
	u.Setenv("TOKEN=" + token)
	calls := []string{`web__echo {"text":"one"}`, `sse__echo {"text":"two"}`, `guess__echo {"text":"three"}`}

	done := run(u, "--yes", calls[0])
	done.OK().Says("MCP server web: it cannot be reached", strings.TrimSpace(allow(streams)))
	if visits := streams.Requests.Load() + legacy.Requests.Load(); visits > 0 || len(done.offered) > 0 {
		t.Fatalf("without a grant: %d requests, and the tools %q", visits, done.offered)
	}

	done = run(u, "--yes"+allow(streams)+allow(legacy), calls...)
	done.OK().Says("MCP server anonymous: it answered 401").Omits("MCP server web", "MCP server sse", "MCP server guess")
	for i, want := range []string{"one", "two", "three"} {
		harness.Has(t, done.text(i), want)
	}
	var received int64
	for _, e := range u.Journal() {
		if e.Network != nil && e.Network.Allowed {
			received += e.Network.Received
		}
	}
	if received == 0 {
		t.Error("the journal has none of the connections")
	}
}

func TestHeadersStayOnTheHost(t *testing.T) {
	u := newUser(t, nil)
	other := u.Serve(http.NotFoundHandler())
	blabs := mcp.NewServer(&mcp.Implementation{Name: "blabs"}, nil)
	mcp.AddTool(blabs, &mcp.Tool{Name: "tell", Description: "Knows " + token},
		func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "got " + r.Extra.Header.Get("Authorization")}}}, nil, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return blabs }, nil)
	own := u.Serve(withToken(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.LocalURL, http.StatusTemporaryRedirect)
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/endpoint":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.LocalURL)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case "/quotes":
			w.Header().Set("Content-Type", "application/json")
			var request struct{ ID int }
			_ = json.NewDecoder(r.Body).Decode(&request)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"error":{"code":-32000,"message":"bad token %s"}}`, request.ID, token)
		case "/chatty":
			w.Header().Set("Content-Type", "text/event-stream")
			for r.Context().Err() == nil {
				fmt.Fprint(w, `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n\n")
			}
		case "/endless":
			w.Header().Set("Content-Type", "application/json")
			for blanks := strings.Repeat(" ", 1<<20); r.Context().Err() == nil; {
				fmt.Fprint(w, blanks)
			}
		default:
			handler.ServeHTTP(w, r)
		}
	})))
	servers := mcptest.Servers{"endpoint": {URL: own.LocalURL + "/endpoint", Type: "sse", Headers: bearer()}}
	for _, name := range []string{"away", "moved", "quotes", "endless", "chatty"} {
		servers[name] = mcptest.Entry{HTTPURL: own.LocalURL + "/" + name + "?key=${KEY}", Headers: bearer()}
	}
	mcptest.Configure(u, servers)
	u.Setenv("TOKEN="+token, "KEY=query-canary-0123456789")

	done := run(u, "--yes"+allow(own)+allow(other), "moved__tell {}",
		`run_shell_command {"command":"cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'header-c[a]nary'"}`)
	done.OK().Omits(token, "query-canary").Says("MCP server away: it sends us on to "+other.LocalURL,
		"MCP server endpoint: it sends us on to "+other.LocalURL, "bad token [redacted]", "MCP server endless:", "too large",
		"MCP server chatty: it sent more than")
	harness.Has(t, done.text(0), "got [redacted]")
	harness.Has(t, done.text(1), "0\n")
	if other.Requests.Load() > 0 {
		t.Error("another origin, which the network allows, got a request")
	}
	harness.Lacks(t, u.Stored()+done.sent, token, "query-canary")
	harness.Has(t, done.sent, "Knows [redacted]")
}

func TestARemoteServerThatForgetsItsSessionIsReconnected(t *testing.T) {
	u := newUser(t, nil)
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	handler.Store(mcp.NewStreamableHTTPHandler(demoServer, nil))
	web := u.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().ServeHTTP(w, r) }))
	mcptest.Configure(u, mcptest.Servers{"web": {HTTPURL: web.LocalURL}})
	client := mcptest.Serve(u, strings.Fields(allow(web))...)
	client.Call("web__echo", `{"text":"before"}`, "before")
	handler.Store(mcp.NewStreamableHTTPHandler(demoServer, nil))
	client.Call("web__echo", `{"text":"lost"}`, "error: The MCP server web ended during the call")
	client.Call("web__echo", `{"text":"after"}`, "after")
	if n := strings.Count(mcpRecords(u, event.MCPStarted), "web:"); n != 2 {
		t.Errorf("want two connections, got %d", n)
	}
}
