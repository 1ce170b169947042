// Package ignore applies the patterns of .gitignore files as git does. It runs in the guest, and the patterns come
// from an untrusted repository, so no pattern takes exponential time. It does not read git's index: a file that is
// tracked although a pattern matches it counts as ignored.
package ignore

import (
	"slices"
	"strings"
)

// maxBytes bounds the text of all the patterns in force in one folder, and with it their memory and time. Patterns
// past it are dropped.
const maxBytes = 128 << 10

// Rules are the patterns in force in one folder. The nil Rules ignore nothing.
type Rules struct {
	parent   *Rules
	dir      string
	patterns []pattern
	// size is the bytes of these patterns and of the parent's.
	size int
}

type pattern struct {
	negated, dirOnly bool
	// name is set for a pattern that matches a name at any depth, and segments for one that is tied to its folder.
	name     string
	segments []string
}

// With returns r with the patterns of one more file on top. dir is that file's folder, with a trailing slash.
func (r *Rules) With(dir, content string) *Rules {
	var patterns []pattern
	size := 0
	if r != nil {
		size = r.size
	}
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if size+len(line) > maxBytes {
			break
		}
		// The copy lets go of the file, which may be mostly comments.
		if p, ok := parse(strings.Clone(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))); ok {
			patterns, size = append(patterns, p), size+len(line)
		}
	}
	if len(patterns) == 0 {
		return r
	}
	slices.Reverse(patterns) // the last one that matches decides
	return &Rules{parent: r, dir: dir, patterns: patterns, size: size}
}

func parse(line string) (p pattern, ok bool) {
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	trimmed := strings.TrimRight(line, " ")
	if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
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

// Match reports whether a pattern decides about path, and if so whether it is ignored. The path lies beneath the
// folder of every file in r, and the caller has found that its parents are not ignored.
func (r *Rules) Match(path string, isDir bool) (ignored, decided bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.parent {
		for i := range r.patterns {
			p := &r.patterns[i]
			if p.dirOnly && !isDir {
				continue
			}
			if p.name != "" && matchName(p.name, name) || p.name == "" && matchPath(p.segments, path[len(r.dir):]) {
				return !p.negated, true
			}
		}
	}
	return false, false
}
