package policy

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/tools"
)

// Scope says whose settings something came from.
type Scope string

// The scopes, weakest first.
const (
	ScopeOrganisation Scope = "organisation"
	ScopeUser         Scope = "user"
	ScopeProject      Scope = "project"
)

// level is one settings file, and whose it is.
type level struct {
	scope Scope
	file  settings.File
}

// mergeRules takes levels weakest first. Exclusions add up, and a stronger level replaces the other lists.
func (r *Resolved) mergeRules(levels []level) {
	for _, l := range levels {
		r.Notices = append(r.Notices, l.file.Warnings...)
		r.Rules.Exclude = append(r.Rules.Exclude, l.file.Rules.Exclude...)
		if l.file.Rules.Core != nil {
			r.Rules.Core = l.file.Rules.Core
		}
		if l.file.Rules.Allow != nil {
			r.Rules.Allow = l.file.Rules.Allow
		}
		r.noticeMisspelledTools(l.file)
	}
}

// noticeMisspelledTools reports the rules whose tool is nearly a built-in one. Any other name may be an MCP server's tool.
func (r *Resolved) noticeMisspelledTools(file settings.File) {
	all := slices.Concat(file.Rules.Core, file.Rules.Exclude, file.Rules.Allow)
	if len(all) == 0 {
		return
	}
	var builtin []string
	for _, tool := range tools.Builtin() {
		builtin = append(builtin, tool.Name)
	}
	const maxEdits = 2
	for _, rule := range all {
		name := rule.Tool()
		nearest, edits := notation.Nearest(name, builtin)
		if nearest != name && edits <= maxEdits && !strings.Contains(name, "*") {
			r.notice("%s: there is no tool %q; did you mean %q?", file.Path, name, nearest)
		}
	}
}

// mergeServers takes levels weakest first. A stronger level replaces a server whole, but for its exclusions.
func (r *Resolved) mergeServers(levels []level) {
	servers := map[string]MCPServer{}
	for _, l := range levels {
		for name, server := range l.file.MCPServers {
			server.ExcludeTools = slices.Concat(servers[name].Written.ExcludeTools, server.ExcludeTools)
			servers[name] = MCPServer{Name: name, Scope: l.scope, Written: server}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if !slices.ContainsFunc(levels, func(l level) bool { return l.turnsOff(name) }) {
			r.servers = append(r.servers, servers[name])
		}
	}
	if r.URL != nil || len(r.project.settings.MCPServers) > 0 {
		return
	}
	if _, err := os.Lstat(filepath.Join(r.Workspace, ".mcp.json")); err == nil {
		r.notice(".mcp.json is not read. To use its servers, copy its mcpServers into .sandbox/settings.json and run `sandbox trust`.")
	}
}

// turnsOff reports whether a level keeps an MCP server from starting, which no other level can undo.
func (l level) turnsOff(server string) bool {
	allowed := l.file.AllowedServers
	return slices.Contains(l.file.ExcludedServers, server) || (allowed != nil && !slices.Contains(allowed, server))
}

// mergeInstructionNames takes levels weakest first. The strongest that names files adds them to the usual ones.
func (r *Resolved) mergeInstructionNames(levels []level) {
	var named []string
	for _, l := range levels {
		if l.file.InstructionNames != nil {
			named = l.file.InstructionNames
		}
	}
	r.InstructionNames = slices.Concat(named, usualInstructionNames())
}
