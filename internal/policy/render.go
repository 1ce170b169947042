package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/profiles"
)

// Render writes a profile out in the form of a profile's file. Its strings are quoted, so a terminal can show it.
func Render(p profiles.Profile) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	list := func(indent, key string, entries []string) {
		if len(entries) > 0 {
			line("%s%s: %s", indent, key, flowList(entries, indent+"  "))
		}
	}
	if p.Description != "" {
		line("description: %q", p.Description)
	}
	line("image: %q", p.Image)
	if p.Runtime != "" {
		line("runtime: %q", p.Runtime)
	}
	if k := p.Kubernetes; k != (profiles.Kubernetes{}) {
		line("kubernetes:\n  context: %q\n  namespace: %q\n  runtime_class: %q\n  loader_image: %q\n  arch: %q",
			k.Context, k.Namespace, k.RuntimeClass, k.LoaderImage, k.Arch)
		if k.StartTimeout > 0 {
			line("  start_timeout: %s", durationText(k.StartTimeout))
		}
		line("  volume_size: %s\n  storage_class: %q", limitText(k.VolumeSize, sizeText), k.StorageClass)
	}
	line("workspace:\n  mode: %s\n  git: %s", p.Workspace.Mode, p.Workspace.Git)
	list("  ", "hide", p.Workspace.Hide)
	list("  ", "hide_local", p.Workspace.HideLocal)
	list("  ", "show", p.Workspace.Show)
	list("  ", "protect", p.Workspace.Protect)
	list("  ", "private", p.Workspace.Private)
	line("network:\n  mode: %s", p.Network.Mode)
	list("  ", "allow", p.Network.Allow)
	list("  ", "deny", p.Network.Deny)
	if len(p.Network.Rules) > 0 {
		line("  rules:")
	}
	for _, rule := range p.Network.Rules {
		line("    - host: %q", rule.Host)
		list("      ", "methods", rule.Methods)
		list("      ", "paths", rule.Paths)
	}
	if len(p.Credentials) > 0 {
		line("credentials:")
	}
	for _, credential := range p.Credentials {
		line("  - env: %q", credential.Env)
		list("    ", "hosts", credential.Hosts)
		list("    ", "command", credential.Command)
	}
	l := p.Limits
	line("limits: {memory: %s, cpus: %s, pids: %s, disk: %s, command_timeout: %s}", limitText(l.Memory, sizeText),
		limitText(l.CPUs, cpusText), limitText(l.PIDs, countText), limitText(l.Disk, sizeText), limitText(l.CommandTimeout, durationText))
	line("approvals: {edit: %s, shell: %s, mcp: %s}", p.Approvals.Edit, p.Approvals.Shell, p.Approvals.MCP)
	if len(p.Env.Pass)+len(p.Env.Set) > 0 {
		line("env:")
	}
	list("  ", "pass", p.Env.Pass)
	if len(p.Env.Set) > 0 {
		line("  set:")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env.Set)) {
		line("    %s: %q", name, p.Env.Set[name])
	}
	list("", "mounts", mountSpecs(p))
	list("", "setup", p.Setup)
	if p.Decoys {
		line("decoys: true")
	}
	b.WriteString(renderServices(p.Services))
	return b.String()
}

// flowList breaks a long list into lines.
func flowList(entries []string, indent string) string {
	const width = 84
	text, column := "[", 0
	for i, entry := range entries {
		entry = strconv.Quote(entry)
		switch {
		case i == 0:
		case column+len(entry) > width:
			text, column = text+",\n"+indent, 0
		default:
			text += ", "
		}
		text, column = text+entry, column+len(entry)+2
	}
	return text + "]"
}

func mountSpecs(p profiles.Profile) []string {
	var specs []string
	for _, mount := range p.Mounts {
		spec, access := mount.Source, ":ro"
		if mount.Target != mount.Source {
			spec += ":" + mount.Target
		}
		if mount.Writable {
			access = ":rw"
		}
		specs = append(specs, spec+access)
	}
	return specs
}

func limitText[T ~int64 | ~float64](limit T, text func(T) string) string {
	if limit == 0 {
		return "none"
	}
	return text(limit)
}

func sizeText(bytes int64) string {
	unit := ""
	for _, next := range []string{"k", "m", "g", "t"} {
		if bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, next
	}
	return countText(bytes) + unit
}

func cpusText(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func durationText(d time.Duration) string {
	text := d.String()
	if d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func countText(n int64) string { return strconv.FormatInt(n, 10) }
