package runner

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

//go:embed prompt.md
var basePrompt string

// systemPrompt is the standing instructions, and what this sandbox allows.
func systemPrompt(status sandbox.Status, interactive bool) string {
	profile := status.Policy.Profile
	facts := []string{
		fmt.Sprintf("The workspace is %s. %s", status.Policy.Workspace, describeWorkspace(profile.Workspace, status.Policy.ClonedFrom())),
		fmt.Sprintf("Tools run in a Linux container (image %s, profile %s). Only the user can change the profile.", status.Image, profile.Name),
		"You have no root rights: sudo and system package managers do not work, and the system's folders are read-only. " +
			"Install tools into the project or $HOME (" + wire.HomePath + "); /tmp is writable too.",
		describeNetwork(profile.Network, status.Grants),
		describeLimits(profile.Limits),
	}
	if len(status.Hidden) > 0 {
		facts = append(facts, "These files may hold secrets and are hidden from you. Do not try to read or recreate them: "+quotedList(status.Hidden)+".")
	}
	for _, credential := range profile.Credentials {
		facts = append(facts, fmt.Sprintf("$%s is a placeholder. Use it as the real credential in requests to %s, and it is filled in on the way out.",
			credential.Env, quotedList(credential.Hosts)))
	}
	for _, service := range profile.Services {
		facts = append(facts, fmt.Sprintf("The service %s (image %q) is running, at the host name %[1]s and on localhost, ports %[3]v. Its data is not kept.",
			service.Name, service.Image, service.Ports))
	}
	for _, mount := range profile.Mounts {
		facts = append(facts, fmt.Sprintf("The user has also mounted %q (writable: %t).", mount.Target, mount.Writable))
	}
	if !interactive {
		facts = append(facts, "This is a one-shot task, and the user cannot reply to you. Make reasonable assumptions, state them, and finish.")
	}
	return basePrompt + "\n# This sandbox\n\n- " + strings.Join(facts, "\n- ") + "\n"
}

func describeWorkspace(w profiles.Workspace, url string) string {
	clone := fmt.Sprintf("It is a clone of %q, without submodules; the user has no folder of it, and may not know its code. ", url)
	switch {
	case url != "" && w.Mode == profiles.ReadOnly:
		return clone + "It is read-only: describe the changes that you would make."
	case url != "":
		return clone + "The user takes your changes out later, as a diff or as files."
	case w.Mode == profiles.ReadOnly:
		return "It is read-only: describe the changes that you would make."
	case w.Mode == profiles.Review:
		return "You work on a private copy; the user reviews your changes and applies them later."
	default:
		return "Your changes reach the user's real folder at once. Hooks and editor and agent settings are read-only."
	}
}

func describeNetwork(n profiles.Network, grants []string) string {
	const proxy = " Any program reaches an allowed host over TCP, with or without $HTTPS_PROXY; a host with no port is allowed on 80 and 443. " +
		"Every name resolves to a stand-in address on loopback, allowed or not. There is no UDP or ping."
	const noHosts = "No host is allowed in advance."
	allowed := noHosts
	if hosts := slices.Concat(n.Allow, grants); len(hosts) > 0 {
		allowed = "These hosts are allowed: " + quotedList(hosts) + "."
		if slices.Contains(hosts, "@packages") {
			allowed += " @packages stands for the package managers' registries."
		} else if slices.Contains(hosts, "@downloads") {
			allowed += " @downloads stands for the package managers' registries, for fetching only."
		}
	}
	for _, rule := range n.Rules {
		allowed += fmt.Sprintf(" %s takes only requests that a rule allows; one allows methods %q and paths %q (empty means any).", rule.Host, rule.Methods, rule.Paths)
	}
	if len(n.Deny) > 0 {
		allowed += " These are denied: " + quotedList(n.Deny) + "."
	}
	switch n.Mode {
	case profiles.NetworkNone:
		return "There is no network, apart from localhost."
	case profiles.NetworkPublic:
		return "Public hosts can be reached, and private addresses cannot. " + strings.TrimPrefix(allowed, noHosts) + proxy
	case profiles.NetworkAsk:
		return allowed + " For any other, the user is asked, and it is refused if nobody answers." + proxy
	default:
		return allowed + " Any other is refused." + proxy
	}
}

func describeLimits(l profiles.Limits) string {
	var limits []string
	if l.Memory > 0 {
		limits = append(limits, units.BytesSize(float64(l.Memory))+" of memory")
	}
	if l.PIDs > 0 {
		limits = append(limits, fmt.Sprintf("%d processes and threads", l.PIDs))
	}
	if l.Disk > 0 {
		limits = append(limits, units.BytesSize(float64(l.Disk))+" written to disk")
	}
	if l.CommandTimeout > 0 {
		limits = append(limits, l.CommandTimeout.String()+" for a foreground command")
	}
	if len(limits) == 0 {
		return "There are no resource limits."
	}
	return "Limits: " + strings.Join(limits, ", ") + "."
}

const maxListed = 30

// quotedList quotes names, which a repository may have chosen, and stops after some.
func quotedList(names []string) string {
	quoted := make([]string, min(len(names), maxListed))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.200q", names[i])
	}
	if len(names) > maxListed {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(quoted, ", ")
}
