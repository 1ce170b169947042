package pattern

import "strings"

// MaxRules is how many ignore rules can bear on one path. Later ones are dropped.
const MaxRules = 10_000

// Ignore is the rules of the ignore files from the top down to one folder. The nil Ignore has none.
type Ignore struct {
	outer *Ignore
	// A path is matched after strip is taken from its front, and lead is put there.
	strip, lead string
	rules       []rule
	total       int
}

type rule struct {
	glob
	negated, dirOnly bool
}

// Within adds the text of the ignore file in the folder dir.
func (ig *Ignore) Within(dir, text string) *Ignore {
	if dir != "" {
		dir += "/"
	}
	return ig.add(dir, "", text)
}

// Above adds the text of an ignore file above the top, from where lead is the way down to it.
func (ig *Ignore) Above(lead, text string) *Ignore {
	if lead != "" {
		lead += "/"
	}
	return ig.add("", lead, text)
}

func (ig *Ignore) add(strip, lead, text string) *Ignore {
	if text == "" {
		return ig
	}
	next := &Ignore{outer: ig, strip: strip, lead: lead}
	if ig != nil {
		next.total = ig.total
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if r, ok := parseRule(line); ok && next.total < MaxRules {
			next.rules = append(next.rules, r)
			next.total++
		}
	}
	return next
}

func parseRule(line string) (r rule, ok bool) {
	line = strings.TrimRight(line, "\r\n")
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if line == "" || line[0] == '#' || len(line) > 1024 {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	if strings.HasSuffix(line, "/**") {
		// For git this is what the folder holds, and not the folder.
		line += "/*"
	}
	// Git has no alternatives in braces.
	line = strings.ReplaceAll(strings.ReplaceAll(line, `\{`, "{"), "{", `\{`)
	line = strings.ReplaceAll(strings.ReplaceAll(line, `\}`, "}"), "}", `\}`)
	r.glob = compile(line)
	return r, line != ""
}

// Match reports whether the rules ignore rel itself. The caller knows whether they ignore a folder above it.
func (ig *Ignore) Match(rel string, isDir bool) bool {
	name := rel[strings.LastIndexByte(rel, '/')+1:]
	for ; ig != nil; ig = ig.outer {
		local := ig.lead + rel[len(ig.strip):]
		for i := len(ig.rules) - 1; i >= 0; i-- {
			if r := &ig.rules[i]; (isDir || !r.dirOnly) && r.match(local, name) {
				return !r.negated
			}
		}
	}
	return false
}
