// Package pattern matches paths against a profile's patterns. It runs on the host, and the paths are untrusted.
// They are relative, with slashes.
package pattern

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const wildcards = `*?[]{}\`

// glob is one pattern. The literal parts of its last name rule out nearly every path without a full match.
type glob struct {
	text string
	// anchored says that it matches a whole path, and not a name at any depth.
	anchored bool
	// literal says that its last name has no wildcard. prefix is then all of that name.
	literal bool
	// A name that matches starts with prefix, contains middle and ends with suffix.
	prefix, middle, suffix string
}

func compile(text string) glob {
	g := glob{anchored: strings.Contains(text, "/"), text: strings.TrimPrefix(text, "/")}
	last := g.text[strings.LastIndexByte(g.text, '/')+1:]
	first := strings.IndexAny(last, wildcards)
	switch {
	case strings.Contains(g.text, "{") && !g.anchored:
		g.prefix = last[:first]
	case strings.Contains(g.text, "{") || last == "**":
		// Nothing is known of the last name.
	case first < 0:
		g.literal, g.prefix = true, last
	default:
		end := strings.LastIndexAny(last, wildcards) + 1
		g.prefix, g.suffix = last[:first], last[end:]
		// A pattern such as *.tfstate.* has no literal end.
		if middle := strings.Trim(last[first:end], "*"); !strings.ContainsAny(middle, wildcards) {
			g.middle = middle
		}
	}
	return g
}

func (g *glob) match(rel, name string) bool {
	if g.literal && name != g.prefix {
		return false
	}
	if !strings.HasPrefix(name, g.prefix) || !strings.HasSuffix(name, g.suffix) || !strings.Contains(name, g.middle) {
		return false
	}
	if !g.anchored {
		return g.literal || doublestar.MatchUnvalidated(g.text, name)
	}
	return doublestar.MatchUnvalidated(g.text, rel)
}

// Set is a profile's list of patterns. It ignores letter case.
type Set struct {
	// names holds the patterns that are plain names, as most are.
	names map[string]bool
	globs []glob
}

// NewSet compiles patterns. One without a slash matches a name at any depth.
func NewSet(patterns []string) Set {
	s := Set{names: map[string]bool{}}
	for _, text := range patterns {
		if rest, ok := strings.CutPrefix(text, "./"); ok {
			text = "/" + rest
		}
		g := compile(Fold(strings.TrimSuffix(text, "/")))
		if g.literal && !g.anchored {
			s.names[g.text] = true
		} else {
			s.globs = append(s.globs, g)
		}
	}
	return s
}

// Match reports whether a pattern names the folded path itself.
func (s Set) Match(folded string) bool {
	name := folded[strings.LastIndexByte(folded, '/')+1:]
	if s.names[name] {
		return true
	}
	for i := range s.globs {
		if s.globs[i].match(folded, name) {
			return true
		}
	}
	return false
}

// Covers reports whether a pattern names the folded path or a folder above it.
func (s Set) Covers(folded string) bool {
	for !s.Match(folded) {
		i := strings.LastIndexByte(folded, '/')
		if i < 0 {
			return false
		}
		folded = folded[:i]
	}
	return true
}

// Fold gives one spelling to the names that some file system takes for the same: it drops letter case, Unicode
// composition and the invisible characters that HFS+ skips.
func Fold(s string) string {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return strings.Map(foldRune, norm.NFKC.String(s))
		}
	}
	return strings.ToLower(s)
}

func foldRune(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}
