package policy

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// expandServers fills MCPServers. A server that runs in the container and would carry a secret there is left out.
// It depends on the profile, which says what is brokered, and adds to its mounts.
func (r *Resolved) expandServers() {
	r.MCPServers = nil
	for _, server := range r.servers {
		server.MCPServer = server.Written
		if server.Scope != ScopeProject {
			r.expandServer(&server)
		}
		if holdsAny(server.carried(), r.keptOut()) {
			r.notice("The MCP server %q is left out: it would carry a model's key or a brokered credential into the container.", server.Name)
			continue
		}
		if holdsAnthropicKey(server.carried()) {
			r.notice("The MCP server %q carries %s into the container. %s", server.Name, anthropicKey, anthropicKeyHint)
		}
		server.Problem = server.Check()
		if server.Problem == nil && server.Scope != ScopeProject {
			server.Problem = r.mountProgram(&server)
		}
		r.MCPServers = append(r.MCPServers, server)
	}
}

// expandServer expands the variables in a server's entry. A value of its env that is just a brokered credential moves to
// Brokered, so that the server gets the placeholder.
func (r *Resolved) expandServer(s *MCPServer) {
	for _, text := range []*string{&s.Command, &s.Cwd, &s.URL, &s.HTTPURL} {
		*text = expand(*text)
	}
	// Written shares these, and must stay as it is.
	s.Args = slices.Clone(s.Args)
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for name, value := range s.Headers {
		s.Headers[name] = expand(value)
	}
	for name, value := range s.Env {
		s.Env[name] = expand(value)
		for _, credential := range r.brokeredNames() {
			if value == "$"+credential || value == "${"+credential+"}" {
				if s.Brokered == nil {
					s.Brokered = map[string]string{}
				}
				s.Brokered[name] = credential
				delete(s.Env, name)
			}
		}
	}
}

// expand replaces $VAR, ${VAR} and ${VAR:-DEFAULT}. A variable that is not set stays as it was written, since it may
// be meant for a shell in the container.
func expand(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		value, rest, ok := lookUp(after)
		if !ok {
			value, rest = "$", after
		}
		out.WriteString(value)
		text = rest
	}
}

// lookUp reads the reference that follows a dollar sign.
func lookUp(text string) (value, rest string, ok bool) {
	if braced, isBraced := strings.CutPrefix(text, "{"); isBraced {
		inner, rest, closed := strings.Cut(braced, "}")
		name, fallback, hasFallback := strings.Cut(inner, ":-")
		value, set := os.LookupEnv(name)
		if hasFallback && value == "" {
			value, set = fallback, true
		}
		return value, rest, closed && set
	}
	name := leadingName.FindString(text)
	value, ok = os.LookupEnv(name)
	return value, text[len(name):], ok
}

var leadingName = regexp.MustCompile(`^\w*`)
