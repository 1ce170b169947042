package hostrule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// WebSocket stands in a rule's methods for a request that opens one. It is sent as a GET, but carries data both ways.
const WebSocket = "WEBSOCKET"

// RequestRule allows some of the HTTP requests to a host.
type RequestRule struct {
	host Rule
	// An empty list matches everything.
	methods, paths []string
}

// ParseRequestRule reads one entry of network.rules.
func ParseRequestRule(host string, methods, paths []string) (RequestRule, error) {
	parsed, err := ParseRuleHost(host)
	if err != nil {
		return RequestRule{}, err
	}
	rule := RequestRule{host: parsed}
	for _, written := range methods {
		method, err := ParseMethod(written)
		if err != nil {
			return RequestRule{}, err
		}
		rule.methods = append(rule.methods, method)
	}
	for _, written := range paths {
		pattern, err := ParsePathPattern(written)
		if err != nil {
			return RequestRule{}, err
		}
		rule.paths = append(rule.paths, pattern)
	}
	return rule, nil
}

// ParseRuleHost reads the host of a rule.
func ParseRuleHost(entry string) (Rule, error) {
	host, err := ParseDeny(entry)
	if host.IsGroup() {
		return Rule{}, fmt.Errorf("a rule is for a host that you name, not for %s", host)
	}
	return host, err
}

// ParseMethod returns a method's name in upper case.
func ParseMethod(written string) (string, error) {
	method := strings.ToUpper(written)
	if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
		return "", fmt.Errorf("%q is not a method such as GET; give each as an entry of its own, or leave `methods` out to allow all", written)
	}
	return method, nil
}

// ParsePathPattern returns a pattern in the spelling of CanonicalPath. In it, * matches within a segment, and ** any
// number of whole segments.
func ParsePathPattern(written string) (string, error) {
	pattern, err := CanonicalPath(written)
	if written == "" || strings.ContainsAny(written, "?#{}") {
		err = errors.New("a pattern is a path with * and **; it has no query and no braces")
	}
	if err != nil {
		return "", fmt.Errorf("path %q: %w", written, err)
	}
	return pattern, nil
}

// Covers reports whether the rule applies to requests to t. With no port it applies to every port, so that a program
// cannot avoid it by choosing another.
func (r RequestRule) Covers(t Target) bool { return r.host.Denies(t) }

// Allows reports whether the rule matches a request. The path is a result of CanonicalPath.
func (r RequestRule) Allows(method, path string) bool {
	if len(r.methods) > 0 && !slices.Contains(r.methods, method) {
		return false
	}
	return len(r.paths) == 0 || slices.ContainsFunc(r.paths, func(pattern string) bool { return matchPath(pattern, path) })
}

// matchPath reports whether a path matches in both readings: some servers take an escaped slash for a slash, and
// others do not.
func matchPath(pattern, path string) bool {
	unescape := func(s string) string { return strings.ReplaceAll(s, "%2F", "/") }
	return doublestar.MatchUnvalidated(pattern, path) && doublestar.MatchUnvalidated(unescape(pattern), unescape(path))
}
