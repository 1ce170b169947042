package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// requestRules ranks changes to network.rules. A host's first rule tightens it and each further one loosens it, so
// dropping its last rule loosens it too.
func (c *comparison) requestRules(from, to []profiles.Rule) {
	has := func(rules []profiles.Rule, rule profiles.Rule) bool {
		return slices.ContainsFunc(rules, func(other profiles.Rule) bool { return describeRule(other) == describeRule(rule) })
	}
	for _, rule := range from {
		if has(to, rule) {
			continue
		}
		way := looser
		if slices.ContainsFunc(to, func(other profiles.Rule) bool { return other.Host == rule.Host }) {
			way = tighter
		}
		c.add("network.rules", describeRule(rule), "", way)
	}
	for _, rule := range to {
		if has(from, rule) {
			continue
		}
		way := tighter
		if slices.ContainsFunc(from, func(other profiles.Rule) bool { return hostsOverlap(other.Host, rule.Host) }) {
			way = looser
		}
		c.add("network.rules", "", describeRule(rule), way)
	}
}

func hostsOverlap(a, b string) bool {
	first, _ := hostrule.ParseDeny(a) // a loaded profile's entries are valid
	second, _ := hostrule.ParseDeny(b)
	return first.Overlaps(second)
}

func describeRule(rule profiles.Rule) string {
	methods := cmp.Or(strings.Join(rule.Methods, ","), "any method")
	paths := cmp.Or(strings.Join(rule.Paths, ","), "/**")
	return methods + " " + paths + " on " + rule.Host
}
