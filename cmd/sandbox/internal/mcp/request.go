package mcp

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/policy/settings"
)

const maxName = 32

// Request is a server as the command line gives it.
type Request struct {
	Name string
	// Target is a command or a URL, and Transport is stdio, http, sse, or empty for whichever Target looks like.
	Target, Transport string
	Args              []string
	Cwd               string
	// Env has NAME[=VALUE] entries, and Headers "NAME: VALUE".
	Env, Headers               []string
	Timeout                    int64
	Trust                      bool
	IncludeTools, ExcludeTools []string
}

// entry returns what to store in f, and what the user should know about it.
func (r Request) entry(f file) (entry settings.MCPServer, notes []string, err error) {
	if !validName(r.Name) {
		return entry, nil, usage("A name starts with a letter, goes on with letters, digits, - and single _, and has at most 32 of them.",
			"%q cannot be the name of a server, which starts the names of its tools", r.Name)
	}
	entry = settings.MCPServer{Timeout: r.Timeout, Trust: r.Trust, IncludeTools: r.IncludeTools, ExcludeTools: r.ExcludeTools}
	isURL := strings.HasPrefix(r.Target, "http://") || strings.HasPrefix(r.Target, "https://")
	switch {
	case !slices.Contains([]string{"", "stdio", "http", "sse"}, r.Transport):
		err = usage("Give --transport one of stdio, http and sse.", "there is no transport %q", r.Transport)
	case isURL || r.Transport == "http" || r.Transport == "sse":
		notes, err = r.fillRemote(&entry, f)
	default:
		notes, err = r.fillCommand(&entry, f)
	}
	if err != nil {
		return entry, nil, err
	}
	// A URL with a variable in it can be judged only when it is used.
	check := policy.MCPServer{MCPServer: entry}
	if !f.project && hasVariable(entry.URL) {
		check.URL = "https://example.com"
	}
	if err := check.Check(); err != nil {
		return entry, nil, usage("See `sandbox mcp add --help`.", "the MCP server %s: %w", r.Name, err)
	}
	values := slices.Concat(r.Headers, r.Args, r.Env, []string{r.Target})
	if f.project && slices.ContainsFunc(values, hasVariable) {
		notes = append(notes, "Variables do not expand in a project's settings.")
	}
	return entry, notes, nil
}

var nameShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// validName reports whether a server can have this name. Its tools are called NAME__TOOL, so the name can neither hold
// two underscores in a row nor end with one.
func validName(name string) bool {
	return nameShape.MatchString(name) && len(name) <= maxName && !strings.Contains(name, "__") && !strings.HasSuffix(name, "_")
}

func (r Request) fillRemote(entry *settings.MCPServer, f file) (notes []string, err error) {
	if len(r.Args) > 0 || len(r.Env) > 0 || r.Cwd != "" {
		return nil, usage("A URL takes --header.", "arguments, --env and --cwd go only with a command")
	}
	entry.URL, entry.Type = r.Target, r.Transport
	for _, header := range r.Headers {
		name, value, found := strings.Cut(header, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// It is not quoted, since it may be the secret itself.
			return nil, usage("Write it as -H 'Authorization: Bearer ${TOKEN}'.", `--header takes "NAME: VALUE", on one line`)
		}
		if entry.Headers == nil {
			entry.Headers = map[string]string{}
		}
		entry.Headers[name] = value
	}
	if f.project && len(r.Headers) > 0 {
		notes = append(notes, "The container can read a project's settings, headers included. Keep a secret in your own scope.")
	}
	return append(notes, "The profile's network policy decides whether its host is reached; --allow-host allows it."), nil
}

func (r Request) fillCommand(entry *settings.MCPServer, f file) (notes []string, err error) {
	if len(r.Headers) > 0 {
		return nil, usage("A command takes --env.", "--header goes only with a URL")
	}
	entry.Command, entry.Args, entry.Cwd = r.Target, slices.Clone(r.Args), r.Cwd
	if strings.Contains(r.Target, " ") && !exists(r.Target) {
		return nil, usage("Give the arguments one by one: sandbox mcp add NAME -- COMMAND ARG...", "the command %q has a space in it", r.Target)
	}
	for _, variable := range r.Env {
		name, value, hasValue := strings.Cut(variable, "=")
		if notation.CheckVariable(name) != nil {
			return nil, usage("A name has letters, digits and _, and no digit first.", "--env takes NAME or NAME=VALUE")
		}
		if !hasValue {
			value = "${" + name + "}"
		}
		if entry.Env == nil {
			entry.Env = map[string]string{}
		}
		entry.Env[name] = value
	}
	if len(r.Env) > 0 {
		notes = append(notes, "Every process in the container can read a server's env. For a secret, name one of the profile's credentials.")
	}
	for _, word := range policy.ProgramFiles(entry) {
		more, err := locateProgram(word, r.Cwd, f)
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	return notes, nil
}

// locateProgram rewrites the path of a program, as it was typed, to mean the same file wherever it is read.
func locateProgram(word *string, cwd string, f file) (notes []string, err error) {
	// What such a path means is known only when the server starts.
	if hasVariable(*word) || (f.project && cwd != "") {
		return nil, nil
	}
	base, err := notation.Path(cmp.Or(cwd, f.Workspace), "")
	if err != nil {
		return nil, err
	}
	path, err := notation.Path(*word, dirs.Resolve(base))
	switch {
	case err != nil:
		return nil, err
	case f.project && dirs.Within(f.folder.Path, path):
		rel, err := filepath.Rel(f.folder.Path, path)
		*word = "./" + rel
		return nil, err
	case f.project:
		*word = path
		return nil, nil
	case filepath.IsAbs(*word) && (policy.FromImage(path) || !exists(path)):
		// It is a file of the image's.
		return nil, nil
	case !exists(path):
		return nil, usage("Name a file that exists, or a command that the image has.", "there is no file %s", path)
	}
	*word = path
	return []string{path + " is mounted read-only in every sandbox. If it needs the files beside it, add their folder to a profile's mounts."}, nil
}

func hasVariable(text string) bool { return strings.Contains(text, "$") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
