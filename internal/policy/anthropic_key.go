package policy

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
)

// anthropicKey is unlike the other models' keys in one way: the user may hand it to a program in the container, as
// long as the session's own model does not use it.
const anthropicKey = "ANTHROPIC_API_KEY"

const anthropicKeyHint = "With --credential " + anthropicKey + "@api.anthropic.com a program can use it without seeing it."

func usesAnthropicKey(model string) bool {
	return strings.HasPrefix(strings.TrimSpace(model), "anthropic:")
}

func holdsAnthropicKey(text string) bool { return holdsAny(text, secretsIn([]string{anthropicKey})) }

// passesAnthropicKey reports whether the host's key is in the container's environment.
func (r Resolved) passesAnthropicKey() bool {
	key := os.Getenv(anthropicKey)
	return key != "" && slices.ContainsFunc(r.Environment(), func(variable string) bool {
		return variable == anthropicKey+"="+key || holdsAnthropicKey(variable)
	})
}

// CheckModel refuses a model whose key this policy lets into the container.
func (r Resolved) CheckModel(model string) error {
	carries := func(server MCPServer) bool { return holdsAnthropicKey(server.carried()) }
	if usesAnthropicKey(model) && (r.passesAnthropicKey() || slices.ContainsFunc(r.MCPServers, carries)) {
		return fault.New(fault.Usage, errors.New(anthropicKey+" cannot both be this model's key and enter the container"),
			"Leave it out of --env, the profile's env and the settings of MCP servers. "+anthropicKeyHint)
	}
	return nil
}

// checkAnthropicKey refuses the key if it is the session's own, and otherwise warns of it.
func (r *Resolved) checkAnthropicKey() error {
	if err := r.CheckModel(r.Model); err != nil {
		return err
	}
	named := func(variable string) bool { return strings.HasPrefix(variable, anthropicKey+"=") }
	if r.passesAnthropicKey() || slices.ContainsFunc(r.Environment(), named) {
		r.notice("All code in the container can read %s. %s", anthropicKey, anthropicKeyHint)
	}
	return nil
}
