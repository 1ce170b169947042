package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// Difference is one way in which two profiles differ. In a list, From is what goes and To is what comes, and one of
// them is empty. A change that cannot be ranked, such as another image, is neither looser nor tighter.
type Difference struct {
	// Field is the key's path in a profile's file, such as network.allow.
	Field, From, To string
	Looser, Tighter bool
}

// String describes the difference on one line. It can quote hostile text.
func (d Difference) String() string {
	text := fmt.Sprintf("%s: %s -> %s", d.Field, d.From, d.To)
	switch {
	case d.From == "":
		text = fmt.Sprintf("%s: adds %s", d.Field, d.To)
	case d.To == "":
		text = fmt.Sprintf("%s: drops %s", d.Field, d.From)
	}
	switch {
	case d.Looser:
		return text + " (looser)"
	case d.Tighter:
		return text + " (tighter)"
	}
	return text
}

// comparison collects differences.
type comparison []Difference

// direction says which way a change goes. Its negative is the direction of the opposite change.
type direction int

const (
	tighter  direction = -1
	unranked direction = 0
	looser   direction = 1
)

// Compare lists what changes on the way from one profile to another. It shows no variable's value.
func Compare(from, to profiles.Profile) []Difference {
	var c comparison
	c.add("image", from.Image, to.Image, unranked)
	c.runtime("runtime", from.Runtime, to.Runtime)
	c.workspace(from.Workspace, to.Workspace)
	c.add("decoys", strconv.FormatBool(from.Decoys), strconv.FormatBool(to.Decoys), unranked)
	c.list("setup", from.Setup, to.Setup, unranked)
	c.network(from.Network, to.Network)
	c.list("credentials", credentialRoutes(from), credentialRoutes(to), looser)
	c.limits(from.Limits, to.Limits)
	c.approvals(from.Approvals, to.Approvals)
	c.list("env.pass", from.Env.Pass, to.Env.Pass, looser)
	c.list("env.set", slices.Sorted(maps.Keys(from.Env.Set)), slices.Sorted(maps.Keys(to.Env.Set)), unranked)
	c.list("mounts", mountSpecs(from), mountSpecs(to), looser)
	c.list("services", describeServices(from), describeServices(to), looser)
	return c
}

// runtime takes leaving a runtime to be looser, since one is named for the isolation that it adds.
func (c *comparison) runtime(field, from, to string) {
	way := unranked
	if from != "" {
		way = looser
	}
	c.add(field, cmp.Or(from, "default"), cmp.Or(to, "default"), way)
}

func (c *comparison) workspace(from, to profiles.Workspace) {
	ranked(c, "workspace.mode", from.Mode, to.Mode, profiles.ReadOnly, profiles.Review, profiles.Live)
	ranked(c, "workspace.git", from.Git, to.Git, profiles.GitNone, profiles.GitPrivate, profiles.GitShared)
	c.list("workspace.hide", from.Hide, to.Hide, tighter)
	c.list("workspace.hide_local", from.HideLocal, to.HideLocal, tighter)
	// An exception means nothing in a profile that hides nothing.
	hides := func(w profiles.Workspace) bool { return len(w.Hide) > 0 || len(w.HideLocal) > 0 }
	if hides(from) && hides(to) {
		c.list("workspace.show", from.Show, to.Show, looser)
	}
	c.list("workspace.protect", from.Protect, to.Protect, tighter)
	c.list("workspace.private", from.Private, to.Private, unranked)
}

func (c *comparison) network(from, to profiles.Network) {
	ranked(c, "network.mode", from.Mode, to.Mode, profiles.NetworkNone, profiles.NetworkAllowlist, profiles.NetworkAsk, profiles.NetworkPublic)
	allowed := from.Allow
	if to.Mode == profiles.NetworkPublic {
		// An entry that goes is no tightening where every public host is allowed.
		allowed = slices.DeleteFunc(slices.Clone(allowed), func(entry string) bool { return !slices.Contains(to.Allow, entry) })
	}
	if slices.Contains(from.Allow, hostrule.Packages) && slices.Contains(to.Allow, hostrule.Downloads) {
		// @packages includes @downloads.
		allowed = append(slices.Clip(allowed), hostrule.Downloads)
	}
	c.list("network.allow", allowed, to.Allow, looser)
	c.requestRules(from.Rules, to.Rules)
	c.list("network.deny", from.Deny, to.Deny, tighter)
}

func (c *comparison) limits(from, to profiles.Limits) {
	bounded(c, "limits.memory", from.Memory, to.Memory, sizeText)
	bounded(c, "limits.cpus", from.CPUs, to.CPUs, cpusText)
	bounded(c, "limits.pids", from.PIDs, to.PIDs, countText)
	bounded(c, "limits.disk", from.Disk, to.Disk, sizeText)
	bounded(c, "limits.command_timeout", from.CommandTimeout, to.CommandTimeout, durationText)
}

func (c *comparison) approvals(from, to profiles.Approvals) {
	order := []profiles.Approval{profiles.Deny, profiles.Ask, profiles.Allow}
	ranked(c, "approvals.edit", from.Edit, to.Edit, order...)
	ranked(c, "approvals.shell", from.Shell, to.Shell, order...)
	ranked(c, "approvals.mcp", from.MCP, to.MCP, order...)
}

// CompareValues lists the variables that both profiles set, to different values. Compare leaves those out.
func CompareValues(from, to profiles.Profile) []Difference {
	var c comparison
	c.values("env.set.", from.Env.Set, to.Env.Set)
	c.serviceValues(from, to)
	return c
}

// CompareAll lists every difference between two profiles, for `sandbox profile diff`. Beyond Compare and CompareValues,
// it has the services' timeouts, and the settings under `kubernetes`, which a running session keeps when it switches profiles.
func CompareAll(from, to profiles.Profile) []Difference {
	c := comparison(slices.Concat(Compare(from, to), CompareValues(from, to)))
	c.serviceTimeouts(from, to)
	c.cluster(from.Kubernetes, to.Kubernetes)
	return c
}

func (c *comparison) cluster(from, to profiles.Kubernetes) {
	c.add("kubernetes.context", from.Context, to.Context, unranked)
	c.add("kubernetes.namespace", from.Namespace, to.Namespace, unranked)
	c.runtime("kubernetes.runtime_class", from.RuntimeClass, to.RuntimeClass)
	c.add("kubernetes.loader_image", from.LoaderImage, to.LoaderImage, unranked)
	c.add("kubernetes.arch", from.Arch, to.Arch, unranked)
	timeoutText := func(timeout time.Duration) string {
		if timeout == 0 {
			return "default"
		}
		return durationText(timeout)
	}
	c.add("kubernetes.start_timeout", timeoutText(from.StartTimeout), timeoutText(to.StartTimeout), unranked)
	c.add("kubernetes.volume_size", limitText(from.VolumeSize, sizeText), limitText(to.VolumeSize, sizeText), unranked)
	c.add("kubernetes.storage_class", from.StorageClass, to.StorageClass, unranked)
}

func (c *comparison) values(prefix string, from, to map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if value, both := to[name]; both {
			c.add(prefix+name, strconv.Quote(from[name]), strconv.Quote(value), unranked)
		}
	}
}

// add records a change, unless from and to are the same.
func (c *comparison) add(field, from, to string, way direction) {
	if from != to {
		*c = append(*c, Difference{Field: field, From: from, To: to, Looser: way == looser, Tighter: way == tighter})
	}
}

// list records the entries that go, and those that come. adding is the direction of an entry that comes.
func (c *comparison) list(field string, from, to []string, adding direction) {
	onlyIn := func(these, others []string) string {
		entries := slices.DeleteFunc(slices.Clone(these), func(entry string) bool { return slices.Contains(others, entry) })
		return strings.Join(entries, ", ")
	}
	c.add(field, onlyIn(from, to), "", -adding)
	c.add(field, "", onlyIn(to, from), adding)
}

// ranked compares two choices, by an order that has the tightest first.
func ranked[T ~string](c *comparison, field string, from, to T, order ...T) {
	way := direction(cmp.Compare(slices.Index(order, to), slices.Index(order, from)))
	c.add(field, string(from), string(to), way)
}

// bounded compares two limits. A higher one is looser, and zero, which is no limit, is the loosest.
func bounded[T ~int64 | ~float64](c *comparison, field string, from, to T, text func(T) string) {
	way := direction(cmp.Compare(to, from))
	if from == 0 || to == 0 {
		way = -way
	}
	c.add(field, limitText(from, text), limitText(to, text), way)
}

func credentialRoutes(p profiles.Profile) []string {
	var routes []string
	for _, credential := range p.Credentials {
		for _, host := range credential.Hosts {
			route := credential.Env + " for " + host
			if len(credential.Command) > 0 {
				route += fmt.Sprintf(" from %q", credential.Command)
			}
			routes = append(routes, route)
		}
	}
	return routes
}
