package tools

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// arguments are a call's arguments as the model named them. Models learn other agents' tools, and mix those up with
// ours. What could mean two things is left as it is, for the checks to refuse.
type arguments map[string]json.RawMessage

// changesNothing reports whether an argument is only sent out of habit. The host decides what is confirmed, and calls
// that change anything run in order anyway.
func changesNothing(name string) bool {
	return slices.Contains([]string{"confirmWrite", "wait_for_previous", "description", "explanation", "instruction"}, name)
}

// unquote takes a number, a boolean or a list out of the string that it came in. Any other string is a list of one.
func (k kind) unquote(value json.RawMessage) json.RawMessage {
	var inner string
	if k == text || json.Unmarshal(value, &inner) != nil {
		return value
	}
	inner = strings.TrimSpace(inner)
	switch {
	case k == list && inner == "":
		return json.RawMessage("[]")
	case k == list && (inner[0] != '[' || !json.Valid([]byte(inner))):
		return json.RawMessage("[" + string(value) + "]")
	case k == boolean:
		inner = strings.ToLower(inner)
	}
	if inner == "null" || !json.Valid([]byte(inner)) {
		return value
	}
	return json.RawMessage(inner)
}

// count returns an argument as a whole number, or 0 if it is absent. It reports false for anything else.
func (a arguments) count(name string) (int, bool) {
	if a[name] == nil {
		return 0, true
	}
	n, ok := integer.parseNumber(integer.unquote(a[name]))
	if !ok {
		return 0, false
	}
	return int(n), true
}

// mendRange turns offset, the lines to skip, and limit, the lines to read, into start_line and end_line.
func mendRange(a arguments) {
	if offset, ok := a.count("offset"); ok && a["offset"] != nil && a["start_line"] == nil {
		a["start_line"] = json.RawMessage(strconv.Itoa(offset + 1))
		delete(a, "offset")
	}
	start, _ := a.count("start_line")
	if limit, _ := a.count("limit"); limit > 0 && a["end_line"] == nil {
		a["end_line"] = json.RawMessage(strconv.Itoa(max(start, 1) + limit - 1))
		delete(a, "limit")
	}
}

// mendSearch joins lists of globs, and turns the opposites of case_sensitive round.
func mendSearch(a arguments) {
	for _, name := range []string{"include", "include_pattern", "glob"} {
		var globs []string
		if json.Unmarshal(a[name], &globs) == nil {
			a[name] = json.RawMessage(quote(strings.Join(globs, ",")))
		}
	}
	for _, name := range []string{"ignore_case", "case_insensitive", "-i"} {
		var ignore bool
		if a["case_sensitive"] == nil && json.Unmarshal(boolean.unquote(a[name]), &ignore) == nil {
			a["case_sensitive"] = json.RawMessage(strconv.FormatBool(!ignore))
			delete(a, name)
		}
	}
}

// mendPaths lets include stand for paths where it comes alone.
func mendPaths(a arguments) {
	if a["include"] != nil && a["paths"] == nil && a["path"] == nil && a["files"] == nil && a["file_paths"] == nil {
		a["paths"] = a["include"]
		delete(a, "include")
	}
}

// mendFact takes a bare fact as a note. It is its own title, so that it replaces no other.
func mendFact(a arguments) {
	if a["fact"] == nil || a["content"] != nil {
		return
	}
	a["content"] = a["fact"]
	if a["title"] == nil {
		a["title"] = a["fact"]
	}
	delete(a, "fact")
}
