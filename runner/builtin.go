package runner

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// Tools lists what the model, or an MCP client, is offered now.
func (s *Session) Tools(ctx context.Context) ([]tools.Declaration, error) {
	resolved := s.Policy()
	own := slices.DeleteFunc(slices.Clone(s.builtins), func(d tools.Declaration) bool {
		return !resolved.Rules.Offers(d.Name) || s.unavailable(resolved, d.Name) != ""
	})
	theirs, err := s.servers.Load().Tools(ctx, chat.MaxTools(s.model.Model)-len(own))
	return append(own, theirs...), err
}

// unavailable says why this session does not have a built-in tool, if it does not.
func (s *Session) unavailable(resolved policy.Resolved, name string) string {
	switch name {
	case tools.GoogleWebSearch{}.ToolName():
		if resolved.Profile.Network.Mode == profiles.NetworkNone {
			return "Search is off, because this profile has no network."
		}
		if _, can := s.model.Model.(chat.Searcher); !can {
			return "Search is off, because it needs a Gemini model."
		}
	case tools.SaveMemory{}.ToolName():
		if s.model.Model == nil {
			return "This session has no model to keep notes for."
		}
	}
	return ""
}

// onlyReads reports whether calls of a tool can run beside each other.
func (s *Session) onlyReads(name string) bool {
	return slices.ContainsFunc(s.builtins, func(d tools.Declaration) bool { return d.Name == name && d.ReadOnly })
}

// builtin takes a call of a built-in tool through the gate, and runs it.
func (s *Session) builtin(ctx context.Context, id string, args tools.Args) (sandbox.Outcome, error) {
	resolved := s.Policy()
	req := request{id: id, tool: args.ToolName(), subject: args.Subject(), rules: resolved.Rules}
	if why := s.unavailable(resolved, req.tool); why != "" {
		return failure(why), nil
	}
	var question ask.Question
	run := func() (tools.Result, error) { return s.RunTool(ctx, id, args) }
	switch args := args.(type) {
	case tools.WriteFile, tools.Replace:
		req.approval = resolved.Profile.Approvals.Edit
		return s.edit(ctx, req, args)
	case tools.RunShellCommand:
		req.approval, req.command = resolved.Profile.Approvals.Shell, args.Command
		question = shellQuestion(args)
	case tools.GoogleWebSearch:
		// The tool stays declared, since taking it away would cost the provider's cache.
		if s.noSearch.Load() {
			return failure(searchIsOff), nil
		}
		req.approval = searchApproval(resolved.Profile.Network)
		question = ask.Question{Kind: ask.Search, Title: "Search the web for this?", Body: args.Query, Scope: "all searches"}
		run = func() (tools.Result, error) { return s.search(ctx, args.Query, req.approval) }
	case tools.ReadFile, tools.ReadManyFiles:
		run = func() (tools.Result, error) { return s.ReadWithin(ctx, args, s.readLimit(args)) }
	case tools.ReadJob:
		run = func() (tools.Result, error) { return s.readJob(ctx, id, args) }
	case tools.SaveMemory:
		run = func() (tools.Result, error) { return s.saveMemory(args) }
	}
	if refusal, err := s.gate.approve(ctx, req, question); refusal != "" || err != nil {
		return failure(refusal), err
	}
	result, err := run()
	return sandbox.Outcome{Result: result}, err
}

func shellQuestion(args tools.RunShellCommand) ask.Question {
	title := "Run this command"
	if args.IsBackground {
		title += " in the background"
	}
	if args.DirPath != "" {
		title += " in " + args.DirPath
	}
	return ask.Question{Kind: ask.Shell, Title: title + "?", Body: args.Command}
}
