package toolchain

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"
)

// sources are the patterns that a Dockerfile copies from its context, each split at its slashes. Only what they
// match is packed, so that an edit elsewhere in the project does not call for a new image.
type sources [][]string

// everything has one pattern of no parts, which is the context's own folder.
func everything() sources { return sources{nil} }

// copied finds the sources of COPY and ADD. Where it cannot be sure of one, it returns everything.
func copied(dockerfile []byte) sources {
	// An engine reads a Dockerfile as UTF-8, with or without a byte order mark.
	text := strings.TrimPrefix(string(dockerfile), "\ufeff")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if regexp.MustCompile(`(?im)^\s*#\s*escape\s*=`).MatchString(text) {
		return everything()
	}
	text = regexp.MustCompile(`(?m)^[ \t]*(#.*)?\n`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`\\[ \t]*\n`).ReplaceAllString(text, "")
	var found sources
	instruction := regexp.MustCompile(`(?im)^[ \t]*(?:ONBUILD[ \t]+)?(?:COPY|ADD)[ \t]+((?:--\S+[ \t]+)*)(.*)$`)
	for _, match := range instruction.FindAllStringSubmatch(text, -1) {
		if strings.Contains(strings.ToLower(match[1]), "--from=") {
			continue
		}
		var words []string
		if json.Unmarshal([]byte(match[2]), &words) != nil {
			words = strings.Fields(match[2])
		}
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
patterns:
	for _, pattern := range s {
		for i := range min(len(pattern), len(parts)) {
			if matched, _ := path.Match(pattern[i], parts[i]); !matched && pattern[i] != parts[i] {
				continue patterns
			}
		}
		return true
	}
	return false
}
