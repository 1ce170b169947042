package mcp

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/termtext"
)

const serversKey = "mcpServers"

// Settings is the file that a command edits, and where it reports.
type Settings struct {
	// Workspace is the folder, or empty for this one.
	Workspace string
	// Scope is user or project.
	Scope          string
	Stdout, Stderr io.Writer
}

// file is a Settings that has been found.
type file struct {
	Settings
	folder  policy.Folder
	path    string
	project bool
}

func usage(hint, format string, args ...any) error {
	return fault.New(fault.Usage, fmt.Errorf(format, args...), hint)
}

func (s Settings) find() (file, error) {
	folder, err := policy.OpenFolder(s.Workspace)
	switch {
	case err != nil:
		return file{}, err
	case policy.Scope(s.Scope) == policy.ScopeUser:
		return file{Settings: s, folder: folder, path: folder.UserSettings()}, nil
	case policy.Scope(s.Scope) == policy.ScopeProject:
		return file{Settings: s, folder: folder, path: filepath.Join(folder.Path, folder.ProjectSettings()), project: true}, nil
	}
	return file{}, usage("Give --scope user or --scope project.", "there is no scope %q", s.Scope)
}

func (f file) edit(change func(*settings.Editor) error) error {
	if f.project {
		return f.folder.EditProject(change)
	}
	return settings.Edit(f.path, change)
}

// editOwnFile is edit, but refuses a project's settings that Gemini CLI reads too.
func (f file) editOwnFile(change func(*settings.Editor) error) error {
	if f.project && !strings.HasPrefix(f.folder.ProjectSettings(), ".sandbox/") {
		return usage("Copy it to .sandbox/settings.json, which takes its place for sandbox, and run this again.",
			"the project's settings are %s, and Gemini CLI would run a server from there on your machine", f.folder.ProjectSettings())
	}
	return f.edit(change)
}

// say prints one line, escaped.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, termtext.Line(fmt.Sprintf(format, args...)))
}

// Init makes the file, with an empty list of servers, unless it has such a list.
func (s Settings) Init() error {
	f, err := s.find()
	if err != nil {
		return err
	}
	had := false
	err = f.editOwnFile(func(e *settings.Editor) error {
		had = e.Has(serversKey)
		if had {
			return nil
		}
		return e.Set([]string{serversKey}, struct{}{})
	})
	switch {
	case err != nil:
		return err
	case had:
		say(s.Stdout, "%s has a list of MCP servers already.", f.path)
	default:
		say(s.Stdout, "%s has an empty list of MCP servers now. `sandbox mcp add` fills it.", f.path)
	}
	return nil
}

// Add stores a server, in place of one of the same name.
func (s Settings) Add(request Request) error {
	f, err := s.find()
	if err != nil {
		return err
	}
	entry, notes, err := request.entry(f)
	if err != nil {
		return err
	}
	verb := "Added"
	err = f.editOwnFile(func(e *settings.Editor) error {
		if e.Has(serversKey, request.Name) {
			verb = "Replaced"
		}
		return e.Set([]string{serversKey, request.Name}, entry)
	})
	if err != nil {
		return err
	}
	say(s.Stdout, "%s the MCP server %s in %s. `sandbox mcp list --check` tries it.", verb, request.Name, f.path)
	for _, note := range append(notes, f.whyNotInUse(request.Name)...) {
		say(s.Stderr, "note: %s", note)
	}
	return nil
}

// whyNotInUse says what keeps a server that was just stored from being used in this folder.
func (f file) whyNotInUse(name string) []string {
	resolved, err := policy.Resolve(policy.Flags{Workspace: f.folder.Path})
	if err != nil {
		return []string{err.Error()}
	}
	for _, server := range resolved.MCPServers {
		if server.Name != name {
			continue
		}
		isTheStoredOne := string(server.Scope) == f.Scope
		switch {
		case !f.project && server.Scope == policy.ScopeProject:
			return []string{"In this folder, the project's server of the same name takes its place."}
		case isTheStoredOne && server.Problem != nil:
			return []string{"It cannot start: " + server.Problem.Error() + "."}
		case isTheStoredOne:
			return nil
		}
	}
	return resolved.Notices
}

// Remove deletes a server.
func (s Settings) Remove(name string) error {
	f, err := s.find()
	if err != nil {
		return err
	}
	missing := usage("`sandbox mcp list` shows each server's scope, which --scope chooses.", "%s has no MCP server %q", f.path, name)
	if !exists(f.path) {
		return missing
	}
	err = f.edit(func(e *settings.Editor) error {
		if !e.Remove(serversKey, name) {
			return missing
		}
		return nil
	})
	if errors.Is(err, missing) {
		return missing
	}
	if err != nil {
		return err
	}
	say(s.Stdout, "Removed the MCP server %s from %s.", name, f.path)
	return nil
}
