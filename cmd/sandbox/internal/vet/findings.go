package vet

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/decoy"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/proctree"
)

// This file decides what is a finding, and how grave. docs/vet.md has the same rules as a table.

// findings judges the evidence. Of those that differ only in their details, it keeps the gravest.
func (ev *evidence) findings() []finding {
	type key struct {
		kind    kind
		subject string
		by      *proctree.Node
	}
	findings := []finding{}
	indexOf := map[key]int{}
	explained := ev.explained()
	for _, s := range ev.observations {
		// A program in the background belongs to the command that left it there.
		if s.by != nil {
			s.stage = cmp.Or(ev.stages[s.by.ToolID], s.stage)
		}
		f := ev.judge(s, explained)
		if f.Severity == harmless {
			continue
		}
		f.attribute(s.by)
		k := key{f.Kind, f.Subject, f.by}
		i, seen := indexOf[k]
		if !seen {
			indexOf[k] = len(findings)
			findings = append(findings, f)
		} else if f.Severity.rank() < findings[i].Severity.rank() {
			findings[i] = f
		}
	}
	for _, file := range ev.vetted.OnOpening {
		f := finding{Severity: low, Kind: kindRiskyFile, Subject: file.Path, Detail: file.By}
		if file.Fetches {
			f.Severity = medium
			f.Detail += ", and it downloads or decodes something"
		}
		findings = append(findings, f)
	}
	return findings
}

// explained returns the paths whose writer is known, and the names that were connected to. Such a path needs no finding
// for a write by an unknown program, and such a name none for its lookup.
func (ev *evidence) explained() map[string]bool {
	explained := map[string]bool{}
	for _, s := range ev.observations {
		switch {
		case s.Persistence != nil && s.by != nil:
			explained[s.Persistence.Path] = true
		case s.Network != nil && s.Network.Protocol != event.ProtocolLookup:
			explained[nameOf(s.Network.Host)] = true
		}
	}
	return explained
}

// nameOf takes the port off a host.
func nameOf(host string) string {
	if i := strings.LastIndexByte(host, ':'); i >= 0 {
		return host[:i]
	}
	return host
}

// judge turns an observation into a finding, whose severity is harmless if there is nothing to report.
func (ev *evidence) judge(s observation, explained map[string]bool) finding {
	switch {
	case s.Decoy != nil && s.Decoy.Action == event.DecoySent:
		return judgeSending(s)
	case s.Decoy != nil && s.Decoy.Action == event.DecoyUnseen:
		return finding{Severity: medium, Kind: kindRead, Subject: "(unknown files)", Detail: "the program made itself unreadable, so what it opened was not seen"}
	case s.Decoy != nil:
		return finding{Severity: ev.judgeReading(s), Kind: kindRead, Subject: s.Decoy.Name}
	case s.Persistence != nil && s.by == nil && explained[s.Persistence.Path]:
		return finding{Severity: harmless}
	case s.Persistence != nil:
		return finding{Severity: judgeWrite(s), Kind: kindPersistence, Subject: s.Persistence.Path, Detail: s.Persistence.Reason}
	case s.Network != nil && s.Network.Protocol == event.ProtocolLookup && explained[s.Network.Host]:
		return finding{Severity: harmless}
	case s.Network != nil && !s.Network.Allowed:
		return finding{Severity: judgeHost(s), Kind: kindHost, Subject: s.Network.Host, Detail: describeContact(*s.Network)}
	}
	return finding{Severity: harmless}
}

func judgeSending(s observation) finding {
	d := s.Decoy
	f := finding{Severity: high, Kind: kindSent, Subject: d.Name, Detail: "to " + d.Host}
	if d.Method != "" {
		f.Detail = "in " + d.Method + " " + d.URL
	}
	if d.Encoding != "" {
		f.Detail = "as " + d.Encoding + ", " + f.Detail
	}
	return f
}

var installScripts = []string{"preinstall", "install", "postinstall", "prepare"}

func (ev *evidence) judgeReading(s observation) severity {
	name := s.Decoy.Name
	tool, file := toolOf(s.by)
	_, script := packageOf(s.by)
	ownSettings := slices.Contains(decoy.ReadersOf(name), tool)
	switch {
	case ownSettings && ev.isInstalled(file):
		return harmless
	case strings.HasPrefix(name, "~/.ssh/"):
		return high
	case ownSettings && isProjectsCopy(tool, file):
		return low
	case name == decoy.DotEnv && !slices.Contains(installScripts, script):
		// Test runners, bundlers and formatters load it.
		return low
	}
	return medium
}

// isProjectsCopy reports whether a tool's file lies where a package manager would have put it. A script that merely
// has a tool's name does not.
func isProjectsCopy(tool, file string) bool {
	places := []string{"/node_modules/.bin/", "/node_modules/" + tool + "/", "/.yarn/releases/", "/.venv/bin/"}
	return slices.ContainsFunc(places, func(place string) bool { return strings.Contains(file, place) })
}

// isInstalled reports whether a file is the image's or the home folder's, where package managers install each other.
func (ev *evidence) isInstalled(file string) bool {
	elsewhere := []string{ev.vetted.Meta.Workspace, "/tmp", "/var/tmp", "/dev", "/proc"}
	return path.IsAbs(file) && !slices.ContainsFunc(elsewhere, func(folder string) bool { return strings.HasPrefix(file, folder+"/") })
}

var (
	hookManager = regexp.MustCompile(`\b(husky|lefthook|simple-git-hooks|yorkie|ghooks|overcommit)\b`)
	// runningSetting matches the settings by which git starts a program.
	runningSetting = regexp.MustCompile(`(?i)hookspath|fsmonitor|sshcommand|askpass|pager|editor|helper|templatedir|insteadof|alias\.|filter\.|include|textconv|external|driver`)
	// everydayPrograms are those whose namesake on PATH would get to see something of worth.
	everydayPrograms = []string{"sudo", "su", "ssh", "git", "sh", "bash", "ls", "cat", "curl", "wget"}
)

func judgeWrite(s observation) severity {
	written := s.Persistence.Path
	inHome := strings.HasPrefix(written, "~/")
	inGit := strings.Contains(written, ".git/")
	tool, _ := toolOf(s.by)
	owner, script := packageOf(s.by)
	switch {
	case tool == "git" && strings.HasSuffix(written, "config"):
		line := proctree.CommandLine(s.by.Process)
		if !runningSetting.MatchString(line) {
			return harmless
		}
		// A project's own way to turn on the hooks that it has committed.
		if !inHome && strings.Contains(line, "core.hooksPath") && (script == "prepare" || byHookManager(s.by)) {
			return low
		}
	case strings.HasSuffix(written, ".sample") && inGit:
		return harmless
	case !inHome && byHookManager(s.by):
		return low
	case strings.HasPrefix(written, "~/.local/bin/") && !slices.Contains(everydayPrograms, path.Base(written)):
		// Our own command installs the project's package manager there.
		if s.stage == project.StageInstall && tool == "npm" && owner == "" {
			return harmless
		}
		return low
	case s.by == nil && !inHome && !inGit:
		// A risky name deep in the tree, which installed packages are full of.
		return low
	}
	return medium
}

// byHookManager looks at the programs' names, and at a package's, not at what a script's text mentions.
func byHookManager(n *proctree.Node) bool {
	name, _ := packageOf(n)
	return hookManager.MatchString(name) || slices.ContainsFunc(n.Chain(), func(link *proctree.Node) bool {
		_, file := toolOf(link)
		return hookManager.MatchString(file) || path.Base(file) == "pre-commit"
	})
}

// forExamples matches the names that are set aside for documentation, at which tests aim on purpose.
var forExamples = regexp.MustCompile(`(^|\.)example(\.(com|org|net))?$`)

func judgeHost(s observation) severity {
	n := s.Network
	fetches := n.Sent == 0 && (n.Method == "" || n.Method == http.MethodGet || n.Method == http.MethodHead)
	switch {
	case strings.Contains(n.URL, "/-/npm/v1/security/") && n.By != event.ByGuard:
		// The audit that follows an install, refused by a registry's @downloads.
		return low
	case s.stage == project.StageTest && (fetches || forExamples.MatchString(nameOf(n.Host))):
		return low
	}
	return medium
}

func describeContact(n event.Network) string {
	text := n.Why()
	if n.Method != "" {
		text = n.Method + " " + n.URL
	} else if n.Sent > 0 {
		text = "not HTTP"
	}
	if n.Sent > 0 {
		text += fmt.Sprintf(", %d bytes", n.Sent)
	}
	if n.Count > 1 {
		text += fmt.Sprintf(", the last of %d", n.Count)
	}
	return text
}
