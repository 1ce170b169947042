// Package gateway is a sandbox's only way to the network: an HTTP, CONNECT and SOCKS5 proxy on the host that decides
// and records every connection. It distrusts its clients, the servers that they reach, and DNS. It does not see inside
// TLS, except for hosts with rules, a brokered credential or only @downloads, so it cannot stop any other allowed host
// from passing data on.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/decoy"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

// Bounds on what a client can hold. docs/limits.md states them.
const (
	maxClients     = 256      // the guest holds its clients back at half of this
	maxHead        = 32 << 10 // a request's head, or a TLS hello
	maxHeaderLines = 200
	maxReplyHead   = 128 << 10

	headTimeout  = 10 * time.Second // from a request's first byte to the end of its head
	idleTimeout  = time.Minute      // before a connection's first bytes, and between requests
	stallTimeout = time.Minute      // of silence, once one side has finished sending
	dialTimeout  = 20 * time.Second
	replyTimeout = 10 * time.Minute
)

// Config is a gateway's policy and its ties to the session. Only Network is required.
type Config struct {
	Network     profiles.Network
	Credentials []profiles.Credential
	// APIs restrict their servers, whatever else allows them. Network and Credentials must name those too.
	APIs []API
	// Session, if set, is the id for `sandbox allow`, which a refusal then names in place of the flag.
	Session string
	// Flagged holds the entries of Network.Allow that came from --allow-host, for the record.
	Flagged []string
	// ForAgent holds those that an agent's file added, likewise.
	ForAgent []string
	// Remembered holds earlier "always" answers. They count in mode ask only.
	Remembered []string
	// Remember stores an "always" answer.
	Remember func(entry string) error
	Asker    ask.Asker
	Sink     event.Sink
	// Command says what is running now, for a question.
	Command func() string
	// Packages says what @packages and @downloads stand for.
	Packages Packages
	// Decoys, if set, are searched for in each name, and in each request that the gateway can read.
	Decoys *decoy.Set
	// AnswerAll has the gateway play the server of each host that it would refuse, to see what is sent there.
	AnswerAll bool
	// Getenv reads the host's environment: credentials, proxies and authorities. Nil means os.Getenv.
	Getenv func(name string) string
}

// Packages is the meaning of @packages and @downloads.
type Packages struct {
	// Env points the container's tools at Mirrors.
	Env []string
	// Mirrors are the user's own, and may have private addresses.
	Mirrors []hostrule.Rule
	// Registries reports whether a target is a public registry. It may be slow, so it is asked last.
	Registries func(context.Context, hostrule.Target) bool
	// LikelyRegistry is a quicker Registries that may miss one. It only chooses the advice in a refusal.
	LikelyRegistry func(context.Context, hostrule.Target) bool
}

// Gateway serves one session. It may be used from many goroutines.
type Gateway struct {
	policy    *policy
	questions *questions
	records   *recorder
	network   network
	trust     *trust
	broker    *broker.Broker
	// authority signs for terminated hosts. It is nil if there can be none.
	authority *broker.Authority
	env       []string
	// clients holds a token for each client of the proxy that is being served.
	clients    chan struct{}
	scanner    *decoyScanner
	answersAll bool
	session    string

	// life ends with Close.
	life context.Context
	end  context.CancelFunc
	// open counts the connections that Close waits for. mu keeps one from being added once life has ended.
	mu   sync.Mutex
	open sync.WaitGroup
}

// New makes no connection, and makes a key only if it may have to terminate TLS.
func New(c Config) (*Gateway, error) {
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	p, err := newPolicy(c)
	if err != nil {
		return nil, fault.New(fault.Usage, err, "")
	}
	b, err := broker.New(c.Credentials, c.Getenv, c.Sink)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		policy:     p,
		questions:  newQuestions(c, p),
		records:    newRecorder(c.Sink),
		network:    hostNetwork(c.Getenv),
		trust:      newTrust(c.Getenv),
		broker:     b,
		env:        slices.Concat(c.Packages.Env, b.Env()),
		clients:    make(chan struct{}, maxClients),
		scanner:    newDecoyScanner(c),
		answersAll: c.AnswerAll,
		session:    c.Session,
	}
	if c.AnswerAll || p.mayRestrict() || len(b.Env()) > 0 {
		if g.authority, err = broker.NewAuthority(); err != nil {
			return nil, fmt.Errorf("make the session's certificate authority: %w", err)
		}
	}
	g.life, g.end = context.WithCancel(context.Background())
	return g, nil
}

// Env returns the variables that the container needs, as NAME=VALUE: placeholders and mirrors.
func (g *Gateway) Env() []string { return slices.Clone(g.env) }

// Placeholder returns what the container has in place of a credential's value.
func Placeholder(env string) string { return broker.Placeholder(env) }

// Authorities returns the PEM certificates that the container should trust beside its own, or nil.
func (g *Gateway) Authorities() []byte {
	if g.policy.mode == profiles.NetworkNone {
		return nil
	}
	if g.authority == nil {
		return g.trust.extra()
	}
	return slices.Concat(g.authority.PEM(), g.trust.extra())
}

// AuthoritiesIdle reports whether no connection needs the Authorities unless @downloads is granted later.
func (g *Gateway) AuthoritiesIdle() bool {
	registries, _ := g.policy.registryPermit()
	terminates := g.answersAll || registries.fetchOnly || len(g.policy.rules) > 0 || len(g.broker.Env()) > 0
	return !terminates && len(g.trust.extra()) == 0
}

// Grant allows an entry until the gateway closes. The profile's deny list still wins.
func (g *Gateway) Grant(entry string) error {
	rule, err := hostrule.Parse(entry)
	if err != nil {
		return fault.New(fault.Usage, err, "")
	}
	if g.answersAll {
		return fault.New(fault.Usage, fmt.Errorf("allow %s: `sandbox vet` forwards only downloads", rule), "")
	}
	if g.policy.mode == profiles.NetworkNone {
		return fault.New(fault.Usage, fmt.Errorf("allow %s: this profile has no network", rule), "Switch to a profile that has one.")
	}
	g.policy.grant(rule, event.BySession)
	g.questions.settle()
	return nil
}

// Grants lists what Grant and the user's answers have allowed for this session.
func (g *Gateway) Grants() []string { return g.policy.sessionGrants() }

// Close ends the open connections, and returns once their events are emitted. It can be called twice.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.open.Wait()
	g.questions.asking.Wait()
	g.records.flush()
	return nil
}

var errClosed = errors.New("the sandbox's network is closed")

// enter counts a connection that Close must wait for.
func (g *Gateway) enter() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return errClosed
	}
	g.open.Add(1)
	return nil
}
