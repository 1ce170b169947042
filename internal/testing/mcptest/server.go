// Package mcptest is MCP servers for tests, on the real SDK, and a client for `sandbox mcp serve`. A test binary that
// calls [Main] is itself the command of a stdio server, on the host or in a container.
package mcptest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const verb = "be-mcp-server"

// Entry is an entry of mcpServers.
type Entry struct {
	Command      string            `json:"command,omitempty"`
	Args         []string          `json:"args,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	URL          string            `json:"url,omitempty"`
	HTTPURL      string            `json:"httpUrl,omitempty"`
	Type         string            `json:"type,omitempty"`
	Headers      map[string]string `json:"headers,omitempty"`
	Timeout      int               `json:"timeout,omitempty"`
	Trust        bool              `json:"trust,omitempty"`
	IncludeTools []string          `json:"includeTools,omitempty"`
	ExcludeTools []string          `json:"excludeTools,omitempty"`
}

// Stdio returns the entry of the server that [New] makes for kind.
func Stdio(kind string) Entry {
	self, _ := os.Executable() // A test that cannot find itself fails at once.
	return Entry{Command: self, Args: []string{verb, kind}}
}

// Main returns unless the process was started as a server.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != verb {
		return
	}
	switch kind := os.Args[2]; kind {
	case "silent":
		fmt.Fprintln(os.Stderr, "waiting for a licence")
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "rude":
		// It asks for all that a client could be asked for, with parameters missing or null.
		for _, method := range strings.Fields(`roots/list sampling/createMessage elicitation/create ping tools/call notifications/progress
			notifications/message notifications/resources/updated notifications/tools/list_changed notifications/elicitation/complete
			notifications/subscriptions/acknowledged notifications/cancelled`) {
			for i, params := range []string{"", `,"params":null`, `,"params":{}`, `,"params":[]`} {
				fmt.Printf(`{"jsonrpc":"2.0","method":%[1]q%[2]s}`+"\n"+`{"jsonrpc":"2.0","id":"%[1]s%[3]d","method":%[1]q%[2]s}`+"\n", method, params, i)
			}
		}
		_ = New(kind).Run(context.Background(), &mcp.StdioTransport{})
	case "banner":
		fmt.Print("Demo server v1 \x1b[31m\n{\"level\":\"info\"}\nlistening... ")
		fallthrough
	default:
		_ = New(kind).Run(context.Background(), &mcp.StdioTransport{})
	}
	os.Exit(0)
}

const anyObject = `{"type":"object"}`

func text(words string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: words}}}
}

type handler func(ctx context.Context, request *mcp.CallToolRequest, argument string) *mcp.CallToolResult

// add gives the server a tool whose one argument is "text".
func add(server *mcp.Server, name, schema string, handle handler) {
	server.AddTool(&mcp.Tool{Name: name, Description: "A tool for tests.", InputSchema: json.RawMessage(schema)},
		func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var args struct{ Text string }
			err := json.Unmarshal(request.Params.Arguments, &args)
			return handle(ctx, request, args.Text), err
		})
}

func ownName(_ context.Context, request *mcp.CallToolRequest, _ string) *mcp.CallToolResult {
	return text("I am " + request.Params.Name)
}

// New returns a server that lists two tools a page. The kinds schemas, names, endless and newest are odd in that way,
// and any other is ordinary.
func New(kind string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: kind, Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	switch kind {
	case "schemas":
		for name, schema := range map[string]string{
			"defs":     `{"type":"object","$schema":"http://json-schema.org/draft-07/schema#","$defs":{"n":{"type":"string"}},"properties":{"a":{"$ref":"#/$defs/n"}}}`,
			"tuple":    `{"type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"number"}]}}}`,
			"dangling": `{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}},"required":["a","b"]}`,
			"cycle":    `{"type":"object","properties":{"next":{"$ref":"#"}},"required":["next"]}`,
			"deep":     strings.Repeat(`{"type":"object","properties":{"a":`, 30) + anyObject + strings.Repeat("}}", 30),
		} {
			add(server, name, schema, ownName)
		}
	case "names":
		long := strings.Repeat("x", 99)
		for _, name := range []string{"a.b", "a b", "a_b", long + "1", long + "2", "read_file", "b__echo", "\x1b[2J"} {
			add(server, name, anyObject, ownName)
		}
	default:
		addOrdinary(server)
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		pages := 0
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch {
			case kind == "endless" && method == "tools/list":
				pages++
				return &mcp.ListToolsResult{Tools: []*mcp.Tool{}, NextCursor: fmt.Sprint(pages)}, nil
			case kind == "newest" && method == "initialize":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no handshake here"}
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func addOrdinary(server *mcp.Server) {
	type request = *mcp.CallToolRequest
	type result = *mcp.CallToolResult
	for name, handle := range map[string]handler{
		"echo": func(_ context.Context, _ request, words string) result { return text(words) },
		"env":  func(_ context.Context, _ request, name string) result { return text(os.Getenv(name)) },
		"log": func(_ context.Context, _ request, words string) result {
			fmt.Fprintln(os.Stderr, words)
			return text("logged")
		},
		"host": func(context.Context, request, string) result {
			name, err := os.Hostname()
			return text(fmt.Sprint(name, " ", err))
		},
		"die": func(context.Context, request, string) result {
			fmt.Fprintln(os.Stderr, "panic: out of cheese")
			os.Exit(7)
			return nil
		},
		"hang": func(ctx context.Context, _ request, _ string) result {
			fmt.Fprintln(os.Stderr, "hanging")
			<-ctx.Done()
			fmt.Fprintln(os.Stderr, "cancelled")
			return text("cancelled")
		},
		"grow": func(context.Context, request, string) result {
			add(server, "grown", anyObject, ownName)
			return text("grew")
		},
		"refuse": func(context.Context, request, string) result {
			var refusal mcp.CallToolResult
			refusal.SetError(errors.New("no such order"))
			return &refusal
		},
		"mixed": func(context.Context, request, string) result {
			var picture bytes.Buffer
			_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
			return &mcp.CallToolResult{StructuredContent: map[string]int{"total": 42}, Content: []mcp.Content{
				&mcp.ImageContent{MIMEType: "image/png", Data: picture.Bytes()},
				&mcp.ImageContent{MIMEType: "image/png", Data: []byte("<svg/>")},
				&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "demo://note", Text: "a note"}},
				&mcp.ResourceLink{URI: "demo://more", Name: "more"},
			}}
		},
	} {
		add(server, name, `{"type":"object","properties":{"text":{"type":"string"}}}`, handle)
	}
}
