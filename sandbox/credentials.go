package sandbox

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

// runCredentialCommands returns the host's environment as the gateway should see it: with the value of each credential
// that has a command. Those values are kept out of the record from now on.
func (s *Session) runCredentialCommands(ctx context.Context, resolved policy.Resolved) (getenv func(string) string, _ error) {
	values := map[string]string{}
	for _, credential := range resolved.Profile.Credentials {
		if len(credential.Command) == 0 {
			continue
		}
		value, err := broker.RunCommand(ctx, credential)
		if err != nil {
			return nil, err
		}
		s.record.Conceal([]string{value})
		values[credential.Env] = value
		secret := redact.New(value)
		for _, variable := range resolved.Environment() {
			if secret.String(variable) != variable {
				name, _, _ := strings.Cut(variable, "=")
				return nil, fault.New(fault.Usage, fmt.Errorf("%s would show the container the credential %s", name, credential.Env),
					"Leave it out of --env and the profile's env: the container gets a placeholder that works.")
			}
		}
	}
	return func(name string) string {
		if value, ok := values[name]; ok {
			return value
		}
		return os.Getenv(name)
	}, nil
}
