// Package rules judges tool calls by tools.core, tools.exclude and tools.allowed, on the host. Commands come from a
// model and are hostile. Rules guide the model and spare the user questions; they are no boundary, since a script or
// an interpreter can do what an excluded command does.
package rules

import (
	"fmt"
	"slices"
	"strings"
)

const shellTool = "run_shell_command"

// Verdict is what the rules say of a call.
type Verdict int

// The verdicts.
const (
	Ask      Verdict = iota // the rules leave it to the profile and the user
	Allowed                 // no question is needed
	Excluded                // refused, whatever else approves it
)

func (v Verdict) String() string { return [...]string{"ask", "allowed", "excluded"}[v] }

// Set is the rules in force. The zero Set has none.
type Set struct {
	// Core, unless it is nil, is all that may be used.
	Core    []Rule
	Exclude []Rule
	Allow   []Rule
}

// Offers reports whether the model is told of a tool at all.
func (s Set) Offers(tool string) bool { return s.withholds(tool) == "" }

// withholds returns why a whole tool is out of use, or nothing.
func (s Set) withholds(tool string) string {
	// The job tools only look after what the shell started, so they come and go with it.
	names := func(r Rule) bool { return r.names(tool) || (isJobTool(tool) && r.names(shellTool)) }
	if i := slices.IndexFunc(s.Exclude, func(r Rule) bool { return names(r) && r.whole() }); i >= 0 {
		return fmt.Sprintf("tools.exclude has %s", s.Exclude[i])
	}
	if s.Core != nil && !slices.ContainsFunc(s.Core, names) {
		return fmt.Sprintf("tools.core does not have %s", tool)
	}
	return ""
}

func isJobTool(tool string) bool {
	return tool == "list_jobs" || tool == "read_job" || tool == "stop_job"
}

// Judge returns the verdict on a call, and its reason. The command is empty for tools other than the shell.
func (s Set) Judge(tool, command string) (Verdict, string) {
	if reason := s.withholds(tool); reason != "" {
		return Excluded, reason
	}
	if tool == shellTool {
		if reason := s.refuses(command); reason != "" {
			return Excluded, reason
		}
	}
	switch {
	case hasWhole(s.Allow, tool):
		return Allowed, fmt.Sprintf("tools.allowed has %s", tool)
	case tool == shellTool && covers(prefixes(s.Allow), command):
		return Allowed, "tools.allowed covers every part of the command"
	}
	return Ask, ""
}

func (s Set) refuses(command string) string {
	if reason := excludes(prefixes(s.Exclude), command); reason != "" {
		return reason
	}
	if s.Core == nil || hasWhole(s.Core, shellTool) || covers(prefixes(s.Core), command) {
		return ""
	}
	var permitted []string
	for _, rule := range prefixes(s.Core) {
		permitted = append(permitted, "`"+strings.Join(rule.words, " ")+"`")
	}
	return fmt.Sprintf("tools.core permits only %s, without assignments or redirections to files", strings.Join(permitted, ", "))
}

func hasWhole(rules []Rule, tool string) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.names(tool) && r.whole() })
}

// prefixes returns the rules that name a command.
func prefixes(rules []Rule) []Rule { return slices.DeleteFunc(slices.Clone(rules), Rule.whole) }
