package gitignore

import "strings"

// matchPath matches a relative path, in which ** stands for any number of folders. On a mismatch only the latest **
// needs to take more, so the work is at most quadratic.
func matchPath(segments []string, path string) bool {
	// i is the next segment. star is the one after the latest **, and resume is the path that ** has not taken.
	i, star, resume := 0, -1, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case i < len(segments) && segments[i] == "**":
			i++
			star, resume = i, path
		case i < len(segments) && matchName(segments[i], name):
			i++
			path = rest
		case star >= 0:
			_, resume, _ = strings.Cut(resume, "/")
			i, path = star, resume
		default:
			return false
		}
	}
	for i < len(segments) && segments[i] == "**" {
		i++
	}
	return i == len(segments)
}

// matchName matches one name, byte by byte as git does.
func matchName(pattern, name string) bool {
	// Most patterns end in a plain letter, which settles most names at once. No byte above ] has a special meaning.
	if n := len(pattern); n > 0 && name != "" && pattern[n-1] > ']' && pattern[n-1] != name[len(name)-1] {
		return false
	}
	// p and n are the positions in pattern and name. After a mismatch the latest * takes one more byte: matching starts
	// again from star in the pattern, and from resume in the name.
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			star, resume = p, n
		} else if size := matchByte(pattern[p:], name[n]); size > 0 {
			p += size
			n++
		} else if star >= 0 {
			resume++
			p, n = star, resume
		} else {
			return false
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

// matchByte returns the length of the pattern's first element if it matches c, and otherwise 0.
func matchByte(pattern string, c byte) int {
	switch {
	case pattern == "":
	case pattern[0] == '[':
		return matchSet(pattern, c)
	case pattern[0] == '\\':
		if len(pattern) > 1 && pattern[1] == c {
			return 2
		}
	case pattern[0] == '?' || pattern[0] == c:
		return 1
	}
	return 0
}

// matchSet is matchByte for a bracket expression. One that is malformed matches nothing.
func matchSet(pattern string, c byte) int {
	i, found := 1, false
	negated := strings.HasPrefix(pattern, "[!") || strings.HasPrefix(pattern, "[^")
	if negated {
		i++
	}
	// next takes one byte of the set, which a backslash may escape.
	next := func() byte {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		i++
		return pattern[i-1]
	}
	for first := i; i < len(pattern); {
		// A ] at the very start is a member, and any other ends the set.
		if pattern[i] == ']' && i > first {
			if found == negated {
				return 0
			}
			return i + 1
		}
		if rest, ok := strings.CutPrefix(pattern[i:], "[:"); ok {
			if name, _, closed := strings.Cut(rest, "]"); closed && strings.HasSuffix(name, ":") {
				ranges := classRanges(strings.TrimSuffix(name, ":"))
				if ranges == "" {
					return 0
				}
				for ; ranges != ""; ranges = ranges[2:] {
					found = found || ranges[0] <= c && c <= ranges[1]
				}
				i += len("[:") + len(name) + len("]")
				continue
			}
		}
		low := next()
		found = found || c == low
		if i+1 < len(pattern) && pattern[i] == '-' && pattern[i+1] != ']' {
			i++
			high := next()
			found = found || low <= c && c <= high
		}
	}
	return 0
}

// classRanges returns a POSIX class as pairs of first and last byte.
func classRanges(name string) string {
	for _, class := range [...][2]string{
		{"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"blank", "  \t\t"}, {"cntrl", "\x00\x1f\x7f\x7f"},
		{"digit", "09"}, {"graph", "!~"}, {"lower", "az"}, {"print", " ~"},
		{"punct", "!/:@[`{~"}, {"space", "  \t\n\r\r"}, {"upper", "AZ"}, {"xdigit", "09AFaf"},
	} {
		if class[0] == name {
			return class[1]
		}
	}
	return ""
}
