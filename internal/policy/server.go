package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/settings"
)

// MCPServer is a configured server. Variables are expanded unless its scope is the project.
type MCPServer struct {
	Name  string
	Scope Scope
	settings.MCPServer
	// Written is the entry as it stands in its file, which is what to show: it holds no variable's value.
	Written settings.MCPServer
	// Brokered maps a name in the server's env to the brokered credential whose placeholder it is to hold.
	Brokered map[string]string
	// Problem says why the server must not be started. It quotes no value that could be a secret.
	Problem error
}

// Transport is how a server is reached.
type Transport string

// The transports. A url without a type is tried as Streamable HTTP, and then as SSE.
const (
	Stdio     Transport = "stdio"
	HTTP      Transport = "http"
	SSE       Transport = "sse"
	HTTPOrSSE Transport = "http/sse"
)

// Transport returns how the entry says that the server is reached.
func (s MCPServer) Transport() Transport {
	switch {
	case s.Endpoint() == "":
		return Stdio
	case s.Type == "sse":
		return SSE
	case s.HTTPURL != "" || s.Type != "":
		return HTTP
	}
	return HTTPOrSSE
}

// Endpoint returns the server's URL, or nothing for a command.
func (s MCPServer) Endpoint() string { return cmp.Or(s.HTTPURL, s.URL) }

// Check refuses an entry that cannot be started as it stands.
func (s MCPServer) Check() error {
	switch s.Type {
	case "", "stdio", "http", "streamable-http", "sse":
	default:
		return fmt.Errorf("its type is %.40q, and must be stdio, http or sse", s.Type)
	}
	remote := s.Endpoint() != ""
	switch {
	case s.Command == "" && !remote:
		return errors.New("it needs a command, a url or an httpUrl")
	case s.Command != "" && remote:
		return errors.New("it has both a command and a URL; keep one")
	case s.Type == "stdio" && remote, s.Type != "stdio" && s.Type != "" && !remote:
		return fmt.Errorf("its type is %s, but stdio goes with a command, and http and sse with a URL", s.Type)
	case s.Timeout < 0:
		return errors.New("its timeout is negative")
	case remote && !isWebURL(s.Endpoint()):
		return errors.New("its URL is not of the form https://HOST/PATH; check that each variable in it is set")
	}
	for name := range s.Env {
		if notation.CheckVariable(name) != nil {
			return errors.New("a name in its env is not a variable's: it may have letters, digits and _, and no digit first")
		}
	}
	return nil
}

// carried is all of a server's configuration that enters the container.
func (s MCPServer) carried() string {
	if s.Command == "" {
		return ""
	}
	texts := append([]string{s.Command, s.Cwd}, s.Args...)
	texts = slices.AppendSeq(texts, maps.Values(s.Env))
	return strings.Join(texts, "\n")
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
