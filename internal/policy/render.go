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
	var w yamlWriter
	if p.Description != "" {
		w.line("description: %q", p.Description)
	}
	w.line("image: %q", p.Image)
	if p.Runtime != "" {
		w.line("runtime: %q", p.Runtime)
	}
	w.cluster(p.Kubernetes)
	w.workspace(p.Workspace)
	w.network(p.Network)
	w.credentials(p.Credentials)
	w.limits(p.Limits)
	w.line("approvals: {edit: %s, shell: %s, mcp: %s}", p.Approvals.Edit, p.Approvals.Shell, p.Approvals.MCP)
	w.env(p.Env)
	w.list("", "mounts", mountSpecs(p))
	w.list("", "setup", p.Setup)
	if p.Decoys {
		w.line("decoys: true")
	}
	w.services(p.Services)
	return w.String()
}

// yamlWriter writes the sections of a profile's file. It leaves out those that are empty.
type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *yamlWriter) list(indent, key string, entries []string) {
	if len(entries) > 0 {
		w.line("%s%s: %s", indent, key, flowList(entries, indent+"  "))
	}
}

func (w *yamlWriter) variables(indent, key string, values map[string]string) {
	if len(values) > 0 {
		w.line("%s%s:", indent, key)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		w.line("%s  %s: %q", indent, name, values[name])
	}
}

func (w *yamlWriter) cluster(k profiles.Kubernetes) {
	if k == (profiles.Kubernetes{}) {
		return
	}
	w.line("kubernetes:")
	w.line("  context: %q", k.Context)
	w.line("  namespace: %q", k.Namespace)
	w.line("  runtime_class: %q", k.RuntimeClass)
	w.line("  loader_image: %q", k.LoaderImage)
	w.line("  arch: %q", k.Arch)
	if k.StartTimeout > 0 {
		w.line("  start_timeout: %s", durationText(k.StartTimeout))
	}
	w.line("  volume_size: %s", limitText(k.VolumeSize, sizeText))
	w.line("  storage_class: %q", k.StorageClass)
}

func (w *yamlWriter) workspace(workspace profiles.Workspace) {
	w.line("workspace:")
	w.line("  mode: %s", workspace.Mode)
	w.line("  git: %s", workspace.Git)
	w.list("  ", "hide", workspace.Hide)
	w.list("  ", "hide_local", workspace.HideLocal)
	w.list("  ", "show", workspace.Show)
	w.list("  ", "protect", workspace.Protect)
	w.list("  ", "private", workspace.Private)
}

func (w *yamlWriter) network(network profiles.Network) {
	w.line("network:")
	w.line("  mode: %s", network.Mode)
	w.list("  ", "allow", network.Allow)
	w.list("  ", "deny", network.Deny)
	if len(network.Rules) > 0 {
		w.line("  rules:")
	}
	for _, rule := range network.Rules {
		w.line("    - host: %q", rule.Host)
		w.list("      ", "methods", rule.Methods)
		w.list("      ", "paths", rule.Paths)
	}
}

func (w *yamlWriter) credentials(credentials []profiles.Credential) {
	if len(credentials) > 0 {
		w.line("credentials:")
	}
	for _, credential := range credentials {
		w.line("  - env: %q", credential.Env)
		w.list("    ", "hosts", credential.Hosts)
		w.list("    ", "command", credential.Command)
	}
}

func (w *yamlWriter) limits(limits profiles.Limits) {
	w.line("limits: {memory: %s, cpus: %s, pids: %s, disk: %s, command_timeout: %s}",
		limitText(limits.Memory, sizeText),
		limitText(limits.CPUs, cpusText),
		limitText(limits.PIDs, countText),
		limitText(limits.Disk, sizeText),
		limitText(limits.CommandTimeout, durationText))
}

func (w *yamlWriter) env(env profiles.Env) {
	if len(env.Pass) > 0 || len(env.Set) > 0 {
		w.line("env:")
	}
	w.list("  ", "pass", env.Pass)
	w.variables("  ", "set", env.Set)
}

func (w *yamlWriter) services(services []profiles.Service) {
	if len(services) > 0 {
		w.line("services:")
	}
	for _, service := range services {
		w.line("  %s:", service.Name)
		w.line("    image: %q", service.Image)
		w.line("    ports: [%s]", portsText(service.Ports))
		w.list("    ", "command", service.Command)
		w.variables("    ", "env", service.Env)
		w.list("    ", "scratch", service.Scratch)
		w.line("    start_timeout: %s", durationText(service.StartTimeout))
	}
}

// flowList writes a list in brackets, and breaks a long one into lines.
func flowList(entries []string, indent string) string {
	const width = 84
	var text strings.Builder
	column := 0
	for i, entry := range entries {
		quoted := strconv.Quote(entry)
		switch {
		case i == 0:
		case column+len(quoted) > width:
			text.WriteString(",\n" + indent)
			column = 0
		default:
			text.WriteString(", ")
		}
		text.WriteString(quoted)
		column += len(quoted) + len(", ")
	}
	return "[" + text.String() + "]"
}

// mountSpecs writes each mount as it would be typed, and always says whether it is ro or rw.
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
		bytes /= 1024
		unit = next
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
