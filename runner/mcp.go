package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/runner/internal/mcp"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// startServers starts the MCP servers of the profile in force.
func (s *Session) startServers() {
	s.Record().Conceal(mcp.Secrets(s.Policy().MCPServers))
	s.servers.Store(mcp.Open(s.Session, s.Events(), s.Record().Secrets()))
}

// callServer takes a call of an MCP server's tool through the gate, and runs it.
func (s *Session) callServer(ctx context.Context, entry event.Tool, call chat.Call) (tools.Result, error) {
	args := json.RawMessage("{}")
	if given := bytes.TrimSpace(call.Args); len(given) > 0 && string(given) != "null" {
		args = given
	}
	var shown bytes.Buffer
	if args[0] != '{' || json.Indent(&shown, args, "", "  ") != nil {
		return s.rejected(ctx, entry, "The arguments must be one JSON object.")
	}
	entry.Subject = fmt.Sprintf("%.200s", []byte(args))
	return s.recorded(ctx, entry, func(id string) (sandbox.Outcome, error) {
		resolved := s.Policy()
		req := request{id: id, tool: call.Name, subject: entry.Subject, rules: resolved.Rules, approval: resolved.Profile.Approvals.MCP}
		if refusal := s.gate.forbids(req); refusal != "" {
			return failure(refusal), nil
		}
		tool, err := s.servers.Load().Find(ctx, call.Name)
		if err != nil {
			return failure(err.Error()), ctx.Err()
		}
		req.trusted = tool.Trusted
		question := ask.Question{
			Kind: ask.MCP, Title: fmt.Sprintf("Call the tool %q of the MCP server %s?", tool.Original, tool.Server),
			Body: shown.String(), Scope: tool.Name,
		}
		if refusal, err := s.gate.approve(ctx, req, question); refusal != "" || err != nil {
			return failure(refusal), err
		}
		result, err := tool.Call(ctx, args)
		return sandbox.Outcome{Result: result}, err
	})
}
