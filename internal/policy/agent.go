package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// Agent is another maker's agent, as a session runs it. What it is granted stays out of the profile: like our own
// model's key, its key is no reason to withhold the folder's environment or to empty the session's home.
type Agent struct {
	profiles.Agent
	// Keys are the credentials in use.
	Keys []AgentKey
	// Allowed lists the hosts that it is granted, those of Keys included.
	Allowed []string
}

// AgentKey is a credential that has a value.
type AgentKey struct {
	profiles.AgentCredential
	// Base is where the gateway sends it, and Inside is the same address as the container writes it.
	Base, Inside hostrule.BaseURL
}

// AgentsDir holds the user's own agents.
func AgentsDir(own dirs.Dirs) string { return filepath.Join(own.Config, "agents") }

// foldAgent loads the agent that the flags name, if they name one, and chooses its keys.
func (r *Resolved) foldAgent() error {
	if r.flags.Agent == "" {
		return nil
	}
	file, err := profiles.LoadAgent(r.flags.Agent, AgentsDir(r.Dirs))
	if err != nil {
		return err
	}
	r.Agent = &Agent{Agent: file, Allowed: slices.Clone(file.Hosts)}
	switch {
	case r.flags.SignIn && len(file.SignIn) == 0:
		return fault.New(fault.Usage, fmt.Errorf("the agent %s lists no hosts for signing in", file.Name), "Leave --sign-in out, and give it an API key.")
	case r.flags.SignIn:
		r.Agent.Allowed = append(r.Agent.Allowed, file.SignIn...)
	default:
		if err := r.chooseAgentKeys(); err != nil {
			return err
		}
	}
	if len(r.Agent.Allowed) > 0 && r.Profile.Network.Mode == profiles.NetworkNone {
		return fault.New(fault.Usage, fmt.Errorf("%s has to reach its model, and the profile %s has no network", file.Description, r.Profile.Name),
			fmt.Sprintf("Choose another, or write one with `extends: %s` and `network: {mode: allowlist}`, which allows the model alone.", r.ProfileRef))
	}
	return nil
}

// chooseAgentKeys picks those of the agent's credentials that have a value, or a command in the profile that gives one.
func (r *Resolved) chooseAgentKeys() error {
	var names []string
	for _, credential := range r.Agent.Credentials {
		names = append(names, credential.Env)
		fromCommand := slices.ContainsFunc(r.Profile.Credentials, func(c profiles.Credential) bool {
			return c.Env == credential.Env && len(c.Command) > 0
		})
		if !fromCommand && strings.TrimSpace(os.Getenv(credential.Env)) == "" {
			continue
		}
		key, err := r.placeAgentKey(credential)
		if err != nil {
			return err
		}
		r.Agent.Keys = append(r.Agent.Keys, key)
		r.Agent.Allowed = append(r.Agent.Allowed, key.Base.Server.String())
	}
	if len(names) == 0 || len(r.Agent.Keys) > 0 {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("%s has no API key", r.Agent.Description),
		fmt.Sprintf("Set %s; the container gets only a placeholder. %s", strings.Join(names, " or "), r.Agent.subscriberHint()))
}

func (a *Agent) subscriberHint() string {
	const serve = "`sandbox mcp serve` keeps the agent and its login on this machine"
	if len(a.SignIn) == 0 {
		return "With a subscription, " + serve + "."
	}
	return "With a subscription, --sign-in lets you sign in inside, where all code can read the token, and " + serve + "."
}

// placeAgentKey works out a key's address. A server on this machine's loopback is reached through a forwarded port.
func (r *Resolved) placeAgentKey(credential profiles.AgentCredential) (AgentKey, error) {
	base, err := hostrule.ParseBaseURL(cmp.Or(strings.TrimSpace(os.Getenv(credential.URLEnv)), credential.URL))
	if err != nil {
		return AgentKey{}, fault.New(fault.Usage, fmt.Errorf("%s %w", credential.URLEnv, err),
			fmt.Sprintf("Give an address such as %s, or unset the variable.", credential.URL))
	}
	key := AgentKey{AgentCredential: credential, Base: base, Inside: base}
	addr, _ := base.Server.Addr() // The zero address of a name is no loopback.
	if base.Server.Host == "localhost" || addr.IsLoopback() {
		key.Base.Server.Host = hostrule.Loopback
		key.Inside.Server.Host = "localhost"
	}
	for _, entry := range r.Profile.Network.Deny {
		if rule, err := hostrule.ParseDeny(entry); err == nil && rule.Denies(key.Base.Server) {
			return AgentKey{}, fault.New(fault.Usage, fmt.Errorf("the profile %s denies %s, where %s is used", r.Profile.Name, key.Base.Server, key.Env),
				"Choose another profile, or take "+entry+" out of its network.deny.")
		}
	}
	return key, nil
}

// CheckKeys refuses a subscription's token in the place of an API key. getenv gives the keys' values.
func (a *Agent) CheckKeys(getenv func(string) string) error {
	for _, key := range a.Keys {
		if key.SubscriptionPrefix != "" && strings.HasPrefix(strings.TrimSpace(getenv(key.Env)), key.SubscriptionPrefix) {
			return fault.New(fault.Usage, errors.New(key.Env+" holds a subscription's token, which sandbox does not relay"),
				"Give it an API key. "+a.subscriberHint())
		}
	}
	return nil
}

// Network returns the profile's network, with the agent's hosts.
func (r Resolved) Network() profiles.Network {
	network := r.Profile.Network
	network.Allow = slices.Concat(network.Allow, r.AgentHosts())
	return network
}

// AgentHosts returns the hosts that the agent is granted, if there is an agent.
func (r Resolved) AgentHosts() []string {
	if r.Agent == nil {
		return nil
	}
	return r.Agent.Allowed
}

// Credentials returns the profile's credentials, with the agent's keys.
func (r Resolved) Credentials() []profiles.Credential {
	credentials := r.Profile.Credentials
	for _, key := range r.agentKeys() {
		credentials = withCredential(credentials, key.Env, key.Base.Server.String())
	}
	return credentials
}

// Forwarded returns the ports of --forward, and those of the agent's servers on this machine.
func (r Resolved) Forwarded() []uint16 {
	ports := slices.Clone(r.Forwards)
	for _, key := range r.agentKeys() {
		onThisMachine := key.Inside != key.Base
		if onThisMachine && !slices.Contains(ports, key.Base.Server.Port) {
			ports = append(ports, key.Base.Server.Port)
		}
	}
	return ports
}

func (r Resolved) agentKeys() []AgentKey {
	if r.Agent == nil {
		return nil
	}
	return r.Agent.Keys
}

// ForAgentInstall returns the policy of the container that installs r.Agent, with an empty folder as its workspace and
// tools as its mounts. Other folders' sessions run what it makes, so it gets none of the profile's variables. It reaches
// the registries, the agent's hosts and those of --allow-host, and never has the agent's keys.
func (r Resolved) ForAgentInstall(empty string, tools []profiles.Mount) Resolved {
	isKey := func(c profiles.Credential) bool {
		return slices.ContainsFunc(r.Agent.Credentials, func(key profiles.AgentCredential) bool { return key.Env == c.Env })
	}
	hosts := append([]string{hostrule.Downloads}, r.Agent.Hosts...)
	install := r.forPreparation(empty, hosts...)
	install.AllowBroad = r.AllowBroad
	install.Profile.Mounts = tools
	// The other credentials stay, since a mirror of a registry may need a token.
	install.Profile.Credentials = slices.DeleteFunc(slices.Clone(r.Profile.Credentials), isKey)
	return install
}
