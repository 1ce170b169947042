// Package mcp speaks to a session's MCP servers. It runs on the host, starts commands only in the container and
// connects only through the gateway. It distrusts all that a server sends, and bounds it. It approves nothing, and
// cannot tell whether a tool does what its description says.
package mcp

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// Pool is the servers of one profile. Its methods may be called from any goroutine. The zero Pool has no servers.
type Pool struct {
	servers []*server
}

// Open starts the servers of the policy in force side by side, and does not wait for them. secrets must include what
// [Secrets] returns.
func Open(sandbox *sandbox.Session, sink event.Sink, secrets redact.Secrets) *Pool {
	p, resolved := &Pool{}, sandbox.Policy()
	for _, entry := range resolved.MCPServers {
		s := newServer(entry, resolved.Rules, sandbox, &reporter{server: entry.Name, sink: sink, secrets: secrets})
		s.off = resolved.Profile.Approvals.MCP == profiles.Deny
		p.servers = append(p.servers, s)
		s.ensureReady()
	}
	return p
}

// Tools waits until each server is ready or has failed, and returns at most room of their tools. It starts the servers
// that have ended, and reads the lists that have changed.
func (p *Pool) Tools(ctx context.Context, room int) ([]tools.Declaration, error) {
	var waits []<-chan struct{}
	for _, s := range p.servers {
		waits = append(waits, s.ensureReady())
	}
	var all []tools.Declaration
	for i, s := range p.servers {
		select {
		case <-waits[i]:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		for _, tool := range s.offered() {
			if len(all) == room {
				s.reporter.warn(fmt.Sprintf("its tools from %s on are not offered, because a model takes only %d of MCP servers; "+
					"choose with includeTools", tool.Name, room))
				break
			}
			all = append(all, tool.Declaration)
		}
	}
	return all, nil
}

// Owns reports whether name has the prefix of one of the servers.
func (p *Pool) Owns(name string) bool { return p.owner(name) != nil }

func (p *Pool) owner(name string) *server {
	for _, s := range p.servers {
		if strings.HasPrefix(name, s.prefix) {
			return s
		}
	}
	return nil
}

// Find returns the tool of a name that the pool owns. Unless ctx has ended, the error is in words for the model.
func (p *Pool) Find(ctx context.Context, name string) (Tool, error) {
	s := p.owner(name)
	if _, err := s.connection(ctx); err != nil {
		return Tool{}, err
	}
	for _, tool := range s.offered() {
		if tool.Name == name {
			return tool, nil
		}
	}
	return Tool{}, fmt.Errorf("the MCP server %s offers no tool %.80q here; use one that is declared", s.entry.Name, name)
}

// Retry gives the servers that have failed a new start when they are next needed.
func (p *Pool) Retry() {
	for _, s := range p.servers {
		s.allowRestart()
	}
}

// Status never waits for a server.
func (p *Pool) Status() []event.Server {
	var all []event.Server
	for _, s := range p.servers {
		all = append(all, s.status())
	}
	return all
}

// Close ends the servers, and returns when they have no more events to report. It can be called twice.
func (p *Pool) Close() {
	var all sync.WaitGroup
	for _, s := range p.servers {
		all.Go(s.close)
	}
	all.Wait()
}

// Secrets returns the values in the servers' headers and URLs that must stay on the host.
func Secrets(servers []policy.MCPServer) []string {
	var values []string
	for _, s := range servers {
		values = append(values, remoteSecrets(s)...)
	}
	return values
}
