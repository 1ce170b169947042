package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner"
)

// Listing is the flags and streams of `mcp list`.
type Listing struct {
	Session        runner.Config
	Check, JSON    bool
	Stdout, Stderr io.Writer
}

// row is one server. Its JSON form is a promise.
type row struct {
	Name      string           `json:"name"`
	Scope     policy.Scope     `json:"scope"`
	Transport policy.Transport `json:"transport"`
	// Target is the command or the URL as it was written, without a URL's password and query.
	Target string   `json:"target"`
	Trust  bool     `json:"trust"`
	State  string   `json:"state,omitempty"`
	Detail string   `json:"detail,omitempty"`
	Tools  []string `json:"tools,omitempty"`
}

// List shows the servers that are in force in the folder. With Check, one that fails is an error.
func (l Listing) List(ctx context.Context) error {
	resolved, err := policy.Resolve(l.Session.Flags())
	if err != nil {
		return err
	}
	states := map[string]event.Server{}
	if l.Check && len(resolved.MCPServers) > 0 {
		states, err = l.try(ctx)
		if err != nil {
			return err
		}
	} else {
		for _, notice := range resolved.Notices {
			say(l.Stderr, "note: %s", notice)
		}
	}
	rows := []row{}
	failed := 0
	for _, s := range resolved.MCPServers {
		state := states[s.Name]
		if s.Problem != nil {
			state.State, state.Detail = event.ServerFailed, s.Problem.Error()
		}
		if l.Check && state.State != event.ServerReady && state.State != event.ServerOff {
			failed++
		}
		rows = append(rows, row{
			Name:      s.Name,
			Scope:     s.Scope,
			Transport: s.Transport(),
			Target:    target(s),
			Trust:     s.Trust,
			State:     state.State,
			Detail:    state.Detail,
			Tools:     state.Tools,
		})
	}
	if err := l.print(rows); err != nil {
		return err
	}
	if failed > 0 {
		return fault.New(fault.Failed, fmt.Errorf("%s did not start", termtext.Count(failed, "MCP server")), "")
	}
	return nil
}

// try starts the servers in a session of their own, which is kept only if they changed something.
func (l Listing) try(ctx context.Context) (map[string]event.Server, error) {
	status := console.NewStatus(l.Stderr, termtext.StyleFor(l.Stderr))
	cfg := l.Session
	cfg.Kind = session.KindMCP
	cfg.Task = "mcp list --check"
	cfg.Asker = console.New()
	cfg.Progress = l.Stderr
	cfg.Events = func(e event.Event) {
		if e.MCP == nil || e.MCP.State != event.MCPFailed { // The list has the failures.
			status.Show(e)
		}
	}
	cfg.ForClient = true
	s, err := runner.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	_, err = s.Ready(ctx)
	if err == nil {
		// This waits until each server has started or failed.
		_, err = s.Tools(ctx)
	}
	states := map[string]event.Server{}
	for _, server := range s.Status().Servers {
		states[server.Name] = server
	}
	summary, stopErr := s.Stop(ctx)
	changedNothing := stopErr == nil && len(summary.Changes.Files) == 0 && !summary.Changes.Only.Any()
	if changedNothing {
		return states, errors.Join(err, s.Remove(ctx))
	}
	return states, errors.Join(err, s.Close(ctx, err))
}

// target returns a server's command, or its URL without the query and the password, which may be secrets.
func target(s policy.MCPServer) string {
	address := cmp.Or(s.Written.HTTPURL, s.Written.URL)
	if address == "" {
		return strings.Join(append([]string{s.Written.Command}, s.Written.Args...), " ")
	}
	address, _, _ = strings.Cut(address, "?")
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if strings.Contains(authority, "@") {
		return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
	}
	return address
}

func (l Listing) print(rows []row) error {
	if l.JSON {
		return termtext.WriteJSON(l.Stdout, rows)
	}
	if len(rows) == 0 {
		say(l.Stderr, "No MCP server is set up. `sandbox mcp add` adds one.")
		return nil
	}
	table := console.NewTable(l.Stdout)
	fmt.Fprintln(table, "NAME\tSCOPE\tTRANSPORT\tTRUSTED\tCOMMAND OR URL")
	for _, r := range rows {
		trusted := console.YesOrNo(r.Trust)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", termtext.Short(r.Name, 80), r.Scope, r.Transport, trusted, termtext.Short(r.Target, 300))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	style := termtext.StyleFor(l.Stdout)
	for _, r := range rows {
		name := termtext.Short(r.Name, 80)
		switch r.State {
		case "":
			// It was not tried.
		case event.ServerReady:
			fmt.Fprintf(l.Stdout, "\n%s: %s, %s\n", name, style.Green(r.State), termtext.Count(len(r.Tools), "tool"))
			for _, tool := range r.Tools {
				fmt.Fprintln(l.Stdout, " ", termtext.Line(tool))
			}
		default:
			fmt.Fprintf(l.Stdout, "\n%s: %s\n  %s\n", name, style.Red(r.State), strings.ReplaceAll(termtext.Escape(r.Detail), "\n", "\n  "))
		}
	}
	return nil
}
