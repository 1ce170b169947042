// Package broker lets a container use a credential without holding it. It runs on the host, puts the value into
// requests for the hosts that the user named, and masks it in their responses. It distrusts the container's requests.
// It cannot stop a named host from handing the value back in a form that it does not know, or from issuing a new one.
package broker

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
)

// maxValue bounds the bytes of a credential's value.
const maxValue = 16 << 10

// Broker holds a session's credentials. It does not change after New.
type Broker struct {
	credentials []credential
	forms       forms
}

type credential struct {
	env, value, placeholder string
	hosts                   []hostrule.Rule
}

// New reads the credentials' values. One that is not set is left out, with a warning.
func New(list []profiles.Credential, getenv func(string) string, sink event.Sink) (*Broker, error) {
	b := &Broker{}
	for _, entry := range list {
		c := credential{env: entry.Env, value: strings.TrimSpace(getenv(entry.Env)), placeholder: Placeholder(entry.Env)}
		for _, host := range entry.Hosts {
			rule, err := hostrule.Parse(host)
			if err == nil && rule.IsGroup() {
				err = fmt.Errorf("%s cannot receive a credential; name the hosts", rule)
			}
			if err != nil {
				return nil, fault.New(fault.Usage, fmt.Errorf("credential %s: %w", c.env, err), "")
			}
			c.hosts = append(c.hosts, rule)
		}
		if c.value == "" {
			sink.Warn(fmt.Sprintf("%s is not set, so the sandbox goes without that credential.", c.env))
			continue
		}
		if len(c.value) > maxValue || !httpguts.ValidHeaderFieldValue(c.value) {
			return nil, fault.New(fault.Usage, fmt.Errorf("credential %s does not fit in an HTTP header", c.env),
				"A brokered value is one line of at most 16 KiB.")
		}
		b.credentials = append(b.credentials, c)
		b.forms.add(c.value)
	}
	return b, nil
}

// Placeholder depends on the name alone, so that one written to a file still works when the session is continued.
// It is no secret, and needs no quoting in a URL, a shell or a header.
func Placeholder(env string) string {
	sum := sha256.Sum256([]byte(env))
	return fmt.Sprintf("sandbox_placeholder_%x", sum[:10])
}

// Env returns the placeholders, as NAME=VALUE.
func (b *Broker) Env() []string {
	var env []string
	for _, c := range b.credentials {
		env = append(env, c.env+"="+c.placeholder)
	}
	return env
}

// Placeholders returns those that RoundTrip replaces in a request for t.
func (b *Broker) Placeholders(t hostrule.Target, secure bool) []string {
	var placeholders []string
	for _, c := range b.credentials {
		if c.goesTo(t, secure) {
			placeholders = append(placeholders, c.placeholder)
		}
	}
	return placeholders
}

// Covers reports whether some credential names t, whose traffic must then all pass through RoundTrip.
func (b *Broker) Covers(t hostrule.Target) bool {
	return slices.ContainsFunc(b.credentials, func(c credential) bool { return c.goesTo(t, true) })
}

// goesTo reports whether the credential may be sent to t. Without TLS it is sent only if the user's entry names a port,
// and never to port 443.
func (c credential) goesTo(t hostrule.Target, secure bool) bool {
	return slices.ContainsFunc(c.hosts, func(r hostrule.Rule) bool {
		mayBePlain := r.HasPort() && t.Port != 443
		return r.Allows(t) && (secure || mayBePlain)
	})
}
