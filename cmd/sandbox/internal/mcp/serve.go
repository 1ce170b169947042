// Package mcp is `sandbox mcp`, on the host. `init`, `add`, `remove` and `list` distrust a project's settings and what
// servers say, and run no server outside a container. `serve` offers a session's tools to a client over stdio. That
// client stands where a model would, and is as little trusted: nothing here applies changes or alters the profile. We
// cannot know whether the client has really asked its user, nor what the client's own tools do on the host.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
)

// Options are the command's flags and streams.
type Options struct {
	Session runner.Config
	Version string
	// Stdin and Stdout carry the protocol and nothing else.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run serves one client until it goes or ctx ends. Both are the ordinary end of a session.
func Run(ctx context.Context, opts Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	style := termtext.StyleFor(opts.Stderr)
	cfg := opts.Session
	cfg.Kind = session.KindMCP
	cfg.Task = "mcp serve"
	cfg.ForClient = true
	cfg.Asker = ask.Nobody{} // The terminal, if there is one, is the client's.
	cfg.Events = console.NewStatus(opts.Stderr, style).Show
	cfg.Progress = opts.Stderr
	cfg.OnStop = stop
	s, err := runner.Open(ctx, cfg)
	if err != nil {
		return err
	}
	_, outcome := s.Ready(ctx)
	if outcome == nil {
		outcome = serve(ctx, s, opts)
	}
	summary, err := s.Stop(ctx)
	err = s.Close(ctx, cmp.Or(outcome, err))
	console.Summary(opts.Stderr, style, summary, false)
	return errors.Join(outcome, err)
}

func serve(ctx context.Context, s *runner.Session, opts Options) error {
	ctx, gone := context.WithCancel(ctx)
	defer gone()
	server := sdk.NewServer(&sdk.Implementation{Name: "sandbox", Version: opts.Version}, &sdk.ServerOptions{
		Instructions: instructions(s.Status()),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}},
	})
	server.AddReceivingMiddleware(newOffer(ctx, s, server).keepCurrent)
	streams := &streams{in: opts.Stdin, out: opts.Stdout, gone: gone}
	err := server.Run(ctx, &sdk.IOTransport{Reader: streams, Writer: streams})
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return fault.New(fault.Failed, fmt.Errorf("read the client's message: %w", err),
		"This command is for an MCP client to start. It reads one JSON-RPC message a line, of at most 16 MiB.")
}

// streams notices that the client has gone, so that the calls under way end at once.
type streams struct {
	in   io.Reader
	out  io.Writer
	gone func()
}

func (s *streams) Read(data []byte) (int, error)  { return s.watch(s.in.Read(data)) }
func (s *streams) Write(data []byte) (int, error) { return s.watch(s.out.Write(data)) }
func (s *streams) Close() error                   { return nil }

func (s *streams) watch(n int, err error) (int, error) {
	if err != nil {
		s.gone()
	}
	return n, err
}

func instructions(status runner.Status) string {
	profile := status.Policy.Profile
	changes := "Your changes reach the user's folder at once."
	switch profile.Workspace.Mode {
	case profiles.ReadOnly:
		changes = "The workspace is read-only."
	case profiles.Review:
		changes = fmt.Sprintf("They work on a private copy, which no other tool sees. %s shows your changes; only the user can bring "+
			"them into the real folder, with `sandbox apply %s`.", changesTool, status.ID)
	}
	if status.Policy.URL != nil && profile.Workspace.Mode == profiles.Review {
		changes = fmt.Sprintf("They work on a clone, which no other tool sees. %s shows your changes, and the user takes them out "+
			"with `sandbox diff %s`.", changesTool, status.ID)
	}
	return fmt.Sprintf("Use these tools for all reading, editing and commands in %s. They run in a Linux container without root rights, "+
		"under the profile %s. %s Files that may hold secrets are hidden. Connections go through a gateway, and only the user can allow "+
		"a host that it refuses.", status.Policy.Workspace, profile.Name, changes)
}
