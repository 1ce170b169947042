// Package gitignore applies the patterns of .gitignore files as git does. It runs on the host and in the guest. The
// patterns come from an untrusted repository, so none takes exponential time. It does not read git's index: a file
// that is tracked although a pattern matches it counts as ignored.
package gitignore

import (
	"slices"
	"strings"
)

// Limit bounds the patterns in force in one folder, and with them their memory and time. Later ones are dropped.
type Limit struct{ Patterns, Bytes int }

// Rules are the patterns in force in one folder. The nil Rules ignore nothing.
type Rules struct {
	parent *Rules
	// A path is made relative to the ignore file's folder by removing the prefix dir and adding the prefix lead.
	dir, lead string
	patterns  []pattern
	// used counts these patterns and the parent's.
	used Limit
}

type pattern struct {
	negated, dirOnly bool
	// name is set for a pattern that matches a name at any depth, and segments for one that is tied to its folder.
	name     string
	segments []string
}

// Within returns r with the patterns of the file in the folder dir on top.
func (r *Rules) Within(dir, content string, limit Limit) *Rules {
	return r.add(Rules{dir: withSlash(dir)}, content, limit)
}

// Above is Within for a file above the folder where paths start. lead is the way down from the file to that folder.
func (r *Rules) Above(lead, content string, limit Limit) *Rules {
	return r.add(Rules{lead: withSlash(lead)}, content, limit)
}

func withSlash(dir string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir
	}
	return dir + "/"
}

func (r *Rules) add(next Rules, content string, limit Limit) *Rules {
	if r != nil {
		next.parent, next.used = r, r.used
	}
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if next.used.Patterns >= limit.Patterns || next.used.Bytes+len(line) > limit.Bytes {
			break
		}
		text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		// Copy the line so that the file, which may be mostly comments, can be freed.
		if p, ok := parse(strings.Clone(text)); ok {
			next.patterns = append(next.patterns, p)
			next.used.Patterns++
			next.used.Bytes += len(line)
		}
	}
	if len(next.patterns) == 0 {
		return r
	}
	slices.Reverse(next.patterns) // the last one that matches decides
	return &next
}

func parse(line string) (p pattern, ok bool) {
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	trimmed := strings.TrimRight(line, " ")
	// Trailing spaces do not count, except one that a backslash escapes.
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		trimmed += " "
	}
	line, p.negated = strings.CutPrefix(trimmed, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		p.name = line
		return p, line != ""
	}
	p.segments = strings.Split(strings.TrimPrefix(line, "/"), "/")
	for i, s := range p.segments {
		if len(s) > 1 && strings.Trim(s, "*") == "" {
			p.segments[i] = "**"
		}
	}
	// A last ** matches what is inside a folder, and not the folder.
	if last := len(p.segments) - 1; p.segments[last] == "**" {
		p.segments = append(p.segments[:last], "*", "**")
	}
	return p, true
}

// Ignores is Match for a caller that has no other rules to fall back on.
func (r *Rules) Ignores(path string, isDir bool) bool {
	ignored, _ := r.Match(path, isDir)
	return ignored
}

// Match reports whether a pattern decides about path, and if so whether it is ignored. The path lies beneath the
// folder of every file in r, and the caller has found that its parents are not ignored.
func (r *Rules) Match(path string, isDir bool) (ignored, decided bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.parent {
		local := r.lead + path[len(r.dir):]
		for i := range r.patterns {
			p := &r.patterns[i]
			if p.dirOnly && !isDir {
				continue
			}
			if p.name != "" && matchName(p.name, name) || p.name == "" && matchPath(p.segments, local) {
				return !p.negated, true
			}
		}
	}
	return false, false
}
