package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
)

// policy holds the standing rules. It looks at names alone.
type policy struct {
	mode     profiles.NetworkMode
	deny     []hostrule.Rule
	rules    []hostrule.RequestRule
	apis     []api
	packages Packages

	mu    sync.Mutex
	allow []grant // only ever appended to
}

type grant struct {
	rule hostrule.Rule
	by   event.Decider
}

func newPolicy(c Config) (*policy, error) {
	p := &policy{mode: c.Network.Mode, packages: c.Packages}
	switch p.mode {
	case profiles.NetworkNone, profiles.NetworkAllowlist, profiles.NetworkAsk, profiles.NetworkPublic:
	default:
		return nil, fmt.Errorf("network mode %q is not none, allowlist, ask or public", p.mode)
	}
	for _, entry := range c.Network.Deny {
		rule, err := hostrule.ParseDeny(entry)
		if err != nil {
			return nil, fmt.Errorf("network.deny: %w", err)
		}
		p.deny = append(p.deny, rule)
	}
	for _, entry := range c.Network.Rules {
		rule, err := hostrule.ParseRequestRule(entry.Host, entry.Methods, entry.Paths)
		if err != nil {
			return nil, fmt.Errorf("network.rules: %w", err)
		}
		p.rules = append(p.rules, rule)
	}
	for _, entry := range c.APIs {
		parsed, err := parseAPI(entry)
		if err != nil {
			return nil, fmt.Errorf("the requests for %s: %w", entry.Base, err)
		}
		p.apis = append(p.apis, parsed)
	}
	for _, entry := range c.Network.Allow {
		rule, err := hostrule.Parse(entry)
		if err != nil {
			return nil, fmt.Errorf("network.allow: %w", err)
		}
		by := event.ByProfile
		if slices.Contains(c.Flagged, entry) {
			by = event.ByFlag
		}
		if slices.Contains(c.ForAgent, entry) {
			by = event.ByAgent
		}
		p.grant(rule, by)
	}
	if p.mode != profiles.NetworkAsk {
		return p, nil
	}
	for _, entry := range c.Remembered {
		rule, err := hostrule.Parse(entry)
		if err != nil {
			c.Sink.Warn(fmt.Sprintf("A remembered answer is ignored: %v", err))
			continue
		}
		p.grant(rule, event.ByRemembered)
	}
	return p, nil
}

func (p *policy) grant(rule hostrule.Rule, by event.Decider) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := grant{rule, by}
	if !slices.Contains(p.allow, g) {
		p.allow = append(p.allow, g)
	}
}

func (p *policy) grants() []grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.allow
}

func (p *policy) sessionGrants() []string {
	var entries []string
	for _, g := range p.grants() {
		if g.by == event.BySession {
			entries = append(entries, g.rule.String())
		}
	}
	return entries
}

// named reports whether an entry names t itself, and whose it is.
func (p *policy) named(t hostrule.Target) (event.Decider, bool) {
	for _, g := range p.grants() {
		if g.rule.Allows(t) {
			return g.by, true
		}
	}
	return "", false
}

// permit is a yes to a connection.
type permit struct {
	by event.Decider
	// fetchOnly is set if nothing wider than @downloads allows the target.
	fetchOnly bool
}

// registryPermit returns what is granted for the registries, if anything is. @packages wins over @downloads.
func (p *policy) registryPermit() (permit, bool) {
	for _, group := range []string{hostrule.Packages, hostrule.Downloads} {
		for _, g := range p.grants() {
			if g.rule.IsGroup() && g.rule.String() == group {
				return permit{by: g.by, fetchOnly: group == hostrule.Downloads}, true
			}
		}
	}
	return permit{}, false
}

func (p *policy) rulesFor(t hostrule.Target) []hostrule.RequestRule {
	return slices.DeleteFunc(slices.Clone(p.rules), func(r hostrule.RequestRule) bool { return !r.Covers(t) })
}

// mayRestrict reports whether some host may come to take only some requests. A container learns whom to trust when
// it starts, and @downloads can be granted later.
func (p *policy) mayRestrict() bool {
	if p.mode == profiles.NetworkNone {
		return false
	}
	registries, granted := p.registryPermit()
	return len(p.rules) > 0 || !granted || registries.fetchOnly
}

func (p *policy) isMirror(t hostrule.Target) bool {
	return slices.ContainsFunc(p.packages.Mirrors, func(r hostrule.Rule) bool { return r.Allows(t) })
}

func (p *policy) isPackageHost(ctx context.Context, t hostrule.Target) bool {
	return p.isMirror(t) || (p.packages.Registries != nil && p.packages.Registries(ctx, t))
}

// deniedAsRegistry reports whether the deny list has a group that t belongs to. If ctx ends before that is known, t
// counts as denied.
func (p *policy) deniedAsRegistry(ctx context.Context, t hostrule.Target) bool {
	if !slices.ContainsFunc(p.deny, hostrule.Rule.IsGroup) {
		return false
	}
	return p.isPackageHost(ctx, t) || ctx.Err() != nil
}

func (p *policy) denied(t hostrule.Target) bool {
	return slices.ContainsFunc(p.deny, func(r hostrule.Rule) bool { return r.Denies(t) })
}

// decide settles t by its name, so that a refused name never reaches DNS. await runs a wait for the user.
func (g *Gateway) decide(ctx context.Context, t hostrule.Target, await waiter) (permit, *refusal) {
	p := g.policy
	if p.mode == profiles.NetworkNone {
		return permit{}, refuse(event.ByProfile, "%s is refused: this profile has no network", t)
	}
	if p.denied(t) || p.deniedAsRegistry(ctx, t) {
		return permit{}, refuse(event.ByProfile, "%s is on the profile's deny list", t)
	}
	if by, ok := p.named(t); ok {
		return permit{by: by}, nil
	}
	registries, packages := p.registryPermit()
	if packages && p.isMirror(t) {
		return registries, nil
	}
	// A bare address tells the user too little to be granted by a question.
	if addr, ok := t.Addr(); ok {
		if s := g.network.scope(addr); s != scopePublic {
			return permit{}, s.refusal(t, addr)
		}
	}
	if t.Host == localhost {
		own := hostrule.Target{Host: hostrule.Loopback, Port: t.Port}
		return permit{}, refuse(event.ByGuard, "%s is refused: the user's machine is reached as %s", t, own)
	}
	if p.mode == profiles.NetworkPublic && t.Host != hostrule.Loopback {
		return permit{by: event.ByProfile}, nil
	}
	if packages && t.Host != hostrule.Loopback && p.isPackageHost(ctx, t) {
		return registries, nil
	}
	if p.mode != profiles.NetworkAsk {
		return permit{}, refuse(event.ByProfile, "%s is not among the allowed hosts", t).unless(p.suggestion(ctx, t))
	}
	var v verdict
	await(ctx, func(ctx context.Context) { v = g.questions.await(ctx, t) })
	if v.allowed {
		return permit{by: v.by}, nil
	}
	return permit{}, refuse(v.by, "%s is not allowed: %s", t, v.reason).unless(p.suggestion(ctx, t))
}

// suggestion returns the entry to suggest in a refusal of t: @downloads for a registry, and otherwise t itself.
func (p *policy) suggestion(ctx context.Context, t hostrule.Target) hostrule.Rule {
	if p.isMirror(t) || (p.packages.LikelyRegistry != nil && p.packages.LikelyRegistry(ctx, t)) {
		downloads, _ := hostrule.Parse(hostrule.Downloads) // it is an entry
		return downloads
	}
	return t.Rule()
}

// waiter runs wait with a context that also ends when the client gives up.
type waiter func(ctx context.Context, wait func(context.Context))
