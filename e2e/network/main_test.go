// Package network tests the gateway with real programs in real containers. Every server is the test's own, on loopback.
package network

import (
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

func TestMain(m *testing.M) { harness.Main(m) }

type user struct{ *harness.User }

func newUser(t *testing.T) user {
	t.Parallel()
	return user{harness.New(t)}
}

type files = registry.Files

// sh runs a script in a new session, with these sites allowed.
func (u user) sh(script string, allowed ...*harness.Site) harness.Result {
	u.T.Helper()
	args := []string{"exec", "--new"}
	for _, s := range allowed {
		args = append(args, "--allow-host", s.Host)
	}
	return u.Run(append(args, "--", "sh", "-ec", script)...)
}

// refused runs a script that must fail for want of a grant for s.
func (u user) refused(s *harness.Site, script string, allowed ...*harness.Site) {
	u.T.Helper()
	before := s.Requests.Load()
	result := u.sh(script, allowed...)
	records := u.records(s)
	if result.Code == 0 || s.Requests.Load() != before || len(records) == 0 || records[0].Allowed {
		u.T.Fatalf("%s was not refused: %+v\n%s", s.Host, records, result)
	}
}

// records returns what the latest session's journal says of s.
func (u user) records(s *harness.Site) (found []event.Network) {
	for _, e := range u.Journal() {
		if e.Network != nil && e.Network.Host == s.Host && !e.Network.Opening {
			found = append(found, *e.Network)
		}
	}
	return found
}
