package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/decoy"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/sandbox/internal/gateway"
)

// network is the way out of the containers of one stage.
type network struct {
	gateway *gateway.Gateway
	// mounts hold the settings of the user's package mirrors.
	mounts []engine.Mount
	// decoys is nil unless the profile asks for them.
	decoys *decoy.Set
}

func (s *Session) openNetwork(ctx context.Context, resolved policy.Resolved, image images.Image, grants []string) (*network, error) {
	packages, mounts, err := s.packages(resolved, image, grants)
	if err != nil {
		return nil, err
	}
	getenv, err := s.runCredentialCommands(ctx, resolved)
	if err != nil {
		return nil, err
	}
	if resolved.Agent != nil {
		if err := resolved.Agent.CheckKeys(getenv); err != nil {
			return nil, err
		}
	}
	decoys, err := s.makeDecoys(resolved)
	if err != nil {
		return nil, err
	}
	g, err := gateway.New(gateway.Config{
		Network:     resolved.Network(),
		Credentials: resolved.Credentials(),
		APIs:        agentAPIs(resolved),
		Session:     s.allowedByID(),
		Flagged:     resolved.FlaggedHosts(),
		ForAgent:    resolved.AgentHosts(),
		Remembered:  resolved.RememberedHosts(),
		Remember:    resolved.RememberHost,
		Asker:       s.cfg.Asker,
		Sink:        s.recordConnection,
		Command:     s.busy.String,
		Packages:    packages,
		Getenv:      getenv,
		Decoys:      decoys,
		AnswerAll:   s.cfg.Kind == session.KindVet,
	})
	if err != nil {
		return nil, err
	}
	for _, entry := range grants {
		if err := g.Grant(entry); err != nil {
			return nil, errors.Join(err, g.Close())
		}
	}
	return &network{gateway: g, mounts: mounts, decoys: decoys}, nil
}

// allowedByID returns the session's id if another agent has the user's terminal, so that hosts are allowed from a second one.
func (s *Session) allowedByID() string {
	if s.cfg.Kind == session.KindAgent || s.cfg.Kind == session.KindMCP {
		return s.record.Meta().Ref()
	}
	return ""
}

func (n *network) close() error { return n.gateway.Close() }

// recordConnection passes on the gateway's events, and tells the model of a refusal, which few programs explain.
func (s *Session) recordConnection(e event.Event) {
	if e.Network != nil && !e.Network.Allowed {
		s.notes.addRefusal(fmt.Sprintf("A connection to %s was refused: %s", e.Network.Host, e.Network.Reason))
	}
	s.sink(e)
}

// Dial connects from the host under the gateway's policy.
func (s *Session) Dial(ctx context.Context, hostport string) (net.Conn, error) {
	st, _ := s.current()
	return st.network.gateway.Dial(ctx, hostport)
}

// Grant allows a host for this session.
func (s *Session) Grant(entry string) error {
	st, c := s.current()
	wasIdle := st.network.gateway.AuthoritiesIdle()
	if err := st.network.gateway.Grant(entry); err != nil {
		return err
	}
	// After a grant of @downloads the gateway answers TLS itself, so programs have to trust its authority.
	nowNeeded := wasIdle && !st.network.gateway.AuthoritiesIdle()
	if nowNeeded && c.wait(s.life) == nil {
		_ = c.link.UseAuthorities(s.life) // If the container has broken, the next one learns it as it starts.
	}
	s.expectPort(entry)
	s.sink.Notice(entry + " is allowed for this session")
	s.mu.Lock()
	after := s.afterGrant
	s.mu.Unlock()
	if after != nil {
		after(entry)
	}
	return nil
}

// AfterGrant has do called with each host that Grant allows. That includes those of `sandbox allow` in another terminal.
func (s *Session) AfterGrant(do func(entry string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterGrant = do
}
