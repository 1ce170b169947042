package mcptest

import (
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// Servers maps names to entries.
type Servers map[string]Entry

// JSON returns settings with these servers.
func (s Servers) JSON() string {
	data, _ := json.Marshal(map[string]Servers{"mcpServers": s}) // It holds only strings and numbers.
	return string(data)
}

// Configure makes these the user's own servers.
func Configure(u *harness.User, servers Servers) {
	u.T.Helper()
	u.Write(u.ConfigPath("settings.json"), servers.JSON())
}

// Client is connected to a process.
type Client struct {
	*mcp.ClientSession
	u       *harness.User
	process *harness.Process
	stdin   io.Closer
	result  *harness.Result
}

// Serve starts `sandbox mcp serve`.
func Serve(u *harness.User, flags ...string) *Client {
	u.T.Helper()
	return Connect(u, u.Command(append([]string{"mcp", "serve"}, flags...)...))
}

// Connect starts cmd as a server. The SDK's transport fails at anything on stdout that is no message.
func Connect(u *harness.User, cmd *exec.Cmd) *Client {
	u.T.Helper()
	stdin, err := cmd.StdinPipe()
	must.Succeed(u.T, err)
	stdout, err := cmd.StdoutPipe()
	must.Succeed(u.T, err)
	// The end of the test closes its input instead.
	if cmd.Cancel != nil {
		cmd.Cancel = stdin.Close
	}
	c := &Client{u: u, process: u.Start(cmd), stdin: stdin}
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
		Connect(u.T.Context(), &mcp.IOTransport{Reader: stdout, Writer: stdin}, nil)
	if err != nil {
		u.T.Fatalf("connect: %v\n%s", err, c.Leave())
	}
	u.T.Cleanup(func() {
		if c.result == nil {
			_ = stdin.Close()
			_ = cmd.Wait()
		}
	})
	return c
}

// Leave closes the server's input, and waits for its end.
func (c *Client) Leave() harness.Result {
	c.u.T.Helper()
	_ = c.stdin.Close()
	result := c.process.Wait()
	c.result = &result
	return result
}

// Names lists the tools.
func (c *Client) Names() (names []string) {
	c.u.T.Helper()
	for tool, err := range c.Tools(c.u.T.Context(), nil) {
		if err != nil {
			c.u.T.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return names
}

// Try calls a tool and returns its text, after "error: " if the call failed in any way.
func (c *Client) Try(ctx context.Context, name, args string) string {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	if err != nil {
		return "error: " + err.Error()
	}
	var all strings.Builder
	if result.IsError {
		all.WriteString("error: ")
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			all.WriteString(text.Text)
		}
	}
	return all.String()
}

// Call is Try that fails the test unless the text has each of wants.
func (c *Client) Call(name, args string, wants ...string) string {
	c.u.T.Helper()
	got := c.Try(c.u.T.Context(), name, args)
	for _, want := range wants {
		if !strings.Contains(got, want) {
			c.u.T.Errorf("%s %s: want %q in %.2000q", name, args, want, got)
		}
	}
	return got
}
