package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// Grant says what trusting a folder has turned on. Its text comes from the project and is hostile.
type Grant struct {
	// Files are those whose content is now trusted.
	Files []string
	// Effects has a line for each thing that is turned on. One that starts with a blank belongs to the line before.
	Effects []string
	Notices []string
}

// Trust trusts the folder with its configuration as it is now, unless that is broken.
func (f Folder) Trust() (Grant, error) {
	p, err := readProject(f.Path, f.profilesDir())
	if err != nil {
		return Grant{}, fault.New(fault.Usage, err, "Nothing was trusted. Mend the project's settings, and run `sandbox trust` again.")
	}
	effects, err := p.effects()
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Files: slices.Sorted(maps.Keys(p.files)), Effects: effects, Notices: slices.Concat(p.ignored, p.settings.Warnings)}
	return grant, f.store().Grant(f.Path, trust.Hash(p.files))
}

// Revoke leaves the folder untrusted, and forgets the hosts that were allowed for good in it and what is saved.
func (f Folder) Revoke() error { return f.store().Revoke(f.Path) }

// effects returns the lines of Grant.Effects.
func (p *project) effects() ([]string, error) {
	untrusted, err := profiles.Load("untrusted", "")
	if err != nil {
		return nil, err
	}
	profile := p.profile
	line := "the profile " + profile.Name + ", which the project chooses"
	if p.profileRef == "" {
		profile, err = profiles.Load("standard", "")
		if err != nil {
			return nil, err
		}
		line = "the profile standard, unless you choose another"
	}
	lines := []string{line}
	for _, difference := range Compare(untrusted, profile) {
		lines = append(lines, "  "+difference.String())
	}
	for _, name := range slices.Sorted(maps.Keys(profile.Env.Set)) {
		lines = append(lines, fmt.Sprintf("the variable %s=%q", name, profile.Env.Set[name]))
	}
	for _, service := range profile.Services {
		for _, name := range slices.Sorted(maps.Keys(service.Env)) {
			lines = append(lines, fmt.Sprintf("the variable %s=%q for the service %s", name, service.Env[name], service.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.settings.MCPServers)) {
		lines = append(lines, describeServer(name, p.settings.MCPServers[name]))
	}
	describe := func(what string, list []rules.Rule) {
		for _, rule := range list {
			lines = append(lines, what+" "+rule.String())
		}
	}
	describe("no question before", p.settings.Rules.Allow)
	describe("a refusal of", p.settings.Rules.Exclude)
	if core := p.settings.Rules.Core; core != nil {
		lines = append(lines, fmt.Sprintf("only the tools %v", core))
	}
	return lines, nil
}

func describeServer(name string, s settings.MCPServer) string {
	var ways []string
	if s.Command != "" {
		words := []string{strconv.Quote(s.Command)}
		for _, arg := range s.Args {
			words = append(words, strconv.Quote(arg))
		}
		ways = append(ways, "runs "+strings.Join(words, " ")+" in the container")
	}
	for _, url := range []string{s.HTTPURL, s.URL} {
		if url != "" {
			ways = append(ways, "connects to "+url)
		}
	}
	if s.Trust {
		ways = append(ways, "is called without a question")
	}
	return fmt.Sprintf("the MCP server %s, which %s", name, cmp.Or(strings.Join(ways, " and "), "has no command or URL"))
}

// Decision is what the user has decided about one folder.
type Decision struct {
	Path string
	// Level is empty for a folder that has only a profile or hosts remembered.
	Level   trust.Level
	Profile string
	Hosts   []string
	// Saved is the flags of --save, as they would be typed.
	Saved string
	// Stale says that the folder's configuration is not the one that was trusted.
	Stale bool
}

// Decisions lists the decisions about all folders, by path.
func (f Folder) Decisions() ([]Decision, error) {
	state, err := f.store().Read()
	if err != nil {
		return nil, err
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(state.Levels)), maps.Keys(state.Records))
	slices.Sort(paths)
	var decisions []Decision
	for _, path := range slices.Compact(paths) {
		record := state.Records[path]
		d := Decision{Path: path, Level: state.Levels[path], Hosts: record.Hosts, Saved: flagsText(record.Saved)}
		if record.Profile != nil {
			d.Profile = record.Profile.Ref
		}
		if record.Trusted != nil && state.Trusts(path) {
			p, err := readProject(path, f.profilesDir())
			d.Stale = err != nil || len(record.Trusted.Files.Changed(trust.Hash(p.files))) > 0
		}
		decisions = append(decisions, d)
	}
	return decisions, nil
}
