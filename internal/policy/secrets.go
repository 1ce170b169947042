package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
)

// minSecret tells a secret from a stand-in such as "none", which local model servers take and ordinary text holds.
const minSecret = 8

func modelKeyNames() []string { return []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"} }

// secretsIn returns the values of the host's variables of these names, if they are long enough to be secrets.
func secretsIn(names []string) []string {
	var values []string
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); len(value) >= minSecret && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func holdsAny(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

func holdsModelKey(text string) bool { return holdsAny(text, secretsIn(modelKeyNames())) }

func modelKeyError(what string) error {
	return fault.New(fault.Usage, fmt.Errorf("%s is a model's key, which never enters the container", what),
		"To let a program use a key without seeing it, give it as --credential ENV@HOST, or list it under `credentials` in a profile.")
}

// brokeredNames returns the variables whose values the gateway adds to requests, while the container has a placeholder.
func (r Resolved) brokeredNames() []string {
	var names []string
	for _, credential := range slices.Concat(r.Credentials(), r.cloneCredentials) {
		names = append(names, credential.Env)
	}
	return names
}

// Secrets returns the values of the model keys and of brokered credentials, for redaction. One that is part of the
// workspace's path is a local server's dummy, such as "lm-studio", and blanking it would spoil every path.
func (r Resolved) Secrets() []string {
	return r.secretsOf(slices.Concat(modelKeyNames(), []string{anthropicKey}, r.brokeredNames()))
}

func (r Resolved) secretsOf(names []string) []string {
	return slices.DeleteFunc(secretsIn(names), func(value string) bool { return strings.Contains(r.Workspace, value) })
}

// keptOut returns the secrets that no MCP server may carry into the container.
func (r Resolved) keptOut() []string {
	names := append(modelKeyNames(), r.brokeredNames()...)
	if usesAnthropicKey(r.Model) {
		names = append(names, anthropicKey)
	}
	return r.secretsOf(names)
}
