package toolchain

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// sources are the patterns that a Dockerfile copies from its context, each split at its slashes. Only what they
// match is packed, so that an edit elsewhere in the project does not call for a new image.
type sources [][]string

// everything has one pattern of no parts, which is the context's own folder.
func everything() sources { return sources{nil} }

var (
	// escapeDirective makes another character than the backslash continue a line.
	escapeDirective = regexp.MustCompile(`(?im)^\s*#\s*escape\s*=`)
	blankOrComment  = regexp.MustCompile(`(?m)^[ \t]*(#.*)?\n`)
	continuation    = regexp.MustCompile(`\\[ \t]*\n`)
	// copyOrAdd captures the instruction's flags, and then its arguments.
	copyOrAdd = regexp.MustCompile(`(?im)^[ \t]*(?:ONBUILD[ \t]+)?(?:COPY|ADD)[ \t]+((?:--\S+[ \t]+)*)(.*)$`)
)

// copied finds the sources of COPY and ADD. Where it cannot be sure of one, it returns everything.
func copied(dockerfile []byte) sources {
	// An engine reads a Dockerfile as UTF-8, with or without a byte order mark.
	text := strings.TrimPrefix(string(dockerfile), "\ufeff")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if escapeDirective.MatchString(text) {
		return everything()
	}
	text = blankOrComment.ReplaceAllString(text, "")
	text = continuation.ReplaceAllString(text, "")
	var found sources
	for _, match := range copyOrAdd.FindAllStringSubmatch(text, -1) {
		flags, arguments := match[1], match[2]
		if strings.Contains(strings.ToLower(flags), "--from=") {
			continue // It copies from another image.
		}
		var words []string
		if json.Unmarshal([]byte(arguments), &words) != nil {
			words = strings.Fields(arguments)
		}
		// The last word is the destination.
		for _, word := range words[:max(len(words)-1, 0)] {
			name := path.Clean("/" + word)[1:]
			if name == "" || strings.ContainsAny(name, `$"'\`) {
				return everything()
			}
			found = append(found, strings.Split(name, "/"))
		}
	}
	return found
}

// reach reports whether name is copied, or lies on the way to something that is.
func (s sources) reach(name string) bool {
	parts := strings.Split(name, "/")
	return slices.ContainsFunc(s, func(pattern []string) bool { return sharePrefix(pattern, parts) })
}

// sharePrefix reports whether a pattern and a path match, up to the end of the shorter one.
func sharePrefix(pattern, parts []string) bool {
	for i := range min(len(pattern), len(parts)) {
		matched, _ := path.Match(pattern[i], parts[i]) // A malformed pattern may still be a file's name.
		if !matched && pattern[i] != parts[i] {
			return false
		}
	}
	return true
}
