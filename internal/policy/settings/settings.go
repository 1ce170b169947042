package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/rules"
)

const maxRules = 1000

// File is what we use of one settings.json. No variable in it has been expanded.
type File struct {
	Path       string
	Profile    string
	Model      string
	Rules      rules.Set
	MCPServers map[string]MCPServer
	// ExcludedServers and AllowedServers name MCP servers. The second is nil unless it is set.
	ExcludedServers, AllowedServers []string
	// InstructionNames are more names of instruction files.
	InstructionNames []string
	// Warnings name keys that look misspelled, or that are ignored.
	Warnings []string
}

// MCPServer is an entry of mcpServers.
type MCPServer struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	HTTPURL string            `json:"httpUrl,omitempty"`
	Type    string            `json:"type,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Timeout is in milliseconds.
	Timeout      int64    `json:"timeout,omitempty"`
	Trust        bool     `json:"trust,omitempty"`
	IncludeTools []string `json:"includeTools,omitempty"`
	ExcludeTools []string `json:"excludeTools,omitempty"`
}

type document struct {
	Profile string `json:"profile"`
	Model   model  `json:"model"`
	Tools   struct {
		Core    []string `json:"core"`
		Exclude []string `json:"exclude"`
		Allowed []string `json:"allowed"`
	} `json:"tools"`
	MCPServers map[string]MCPServer `json:"mcpServers"`
	// Gemini CLI's older files have the rules at the top.
	CoreTools    []string `json:"coreTools"`
	ExcludeTools []string `json:"excludeTools"`
	AllowedTools []string `json:"allowedTools"`
}

// model is {"name": NAME}, or just the name as in Gemini CLI's older files.
type model string

func (m *model) UnmarshalJSON(data []byte) error {
	var name string
	if err := json.Unmarshal(data, &name); err == nil {
		*m = model(name)
		return nil
	}
	var object struct{ Name string }
	if err := json.Unmarshal(data, &object); err != nil {
		return errors.New(`model: expected {"name": "NAME"}`)
	}
	*m = model(object.Name)
	return nil
}

// rawObject is a JSON object whose values have not been decoded.
type rawObject map[string]json.RawMessage

// object returns the object under a key, or an empty one if something else is there, or nothing.
func (o rawObject) object(key string) rawObject {
	var inner rawObject
	_ = json.Unmarshal(o[key], &inner)
	return inner
}

// Load reads the user's or the organisation's settings. A file that does not exist sets nothing.
func Load(path string) (File, error) {
	data, err := textfile.Read(path)
	switch {
	case textfile.Missing(err):
		return File{Path: path}, nil
	case err != nil:
		return File{}, invalid(err)
	}
	return Parse(path, data)
}

// Parse reads the bytes of the file at path.
func Parse(path string, data []byte) (File, error) {
	var doc document
	if err := Unmarshal(path, data, &doc); err != nil {
		return File{}, err
	}
	var top rawObject
	if err := Unmarshal(path, data, &top); err != nil {
		return File{}, err
	}
	file := File{
		Path:       path,
		Profile:    strings.TrimSpace(doc.Profile),
		Model:      strings.TrimSpace(string(doc.Model)),
		MCPServers: doc.MCPServers,
		Warnings:   misspelledKeys(path, top),
	}
	file.readLists(top)
	for _, list := range []struct {
		key          string
		entries, old []string
		into         *[]rules.Rule
	}{
		{"tools.core", doc.Tools.Core, doc.CoreTools, &file.Rules.Core},
		{"tools.exclude", doc.Tools.Exclude, doc.ExcludeTools, &file.Rules.Exclude},
		{"tools.allowed", doc.Tools.Allowed, doc.AllowedTools, &file.Rules.Allow},
	} {
		if list.entries == nil && list.old == nil {
			continue
		}
		parsed, err := parseRules(slices.Concat(list.entries, list.old))
		if err != nil {
			return File{}, invalid(fmt.Errorf("%s: %s: %w", path, list.key, err))
		}
		*list.into = parsed
	}
	return file, nil
}

// parseRules never returns nil for an empty list, which says something else than no list.
func parseRules(entries []string) ([]rules.Rule, error) {
	if len(entries) > maxRules {
		return nil, fmt.Errorf("more than %d rules", maxRules)
	}
	parsed := make([]rules.Rule, len(entries))
	for i, entry := range entries {
		rule, err := rules.Parse(entry)
		if err != nil {
			return nil, err
		}
		parsed[i] = rule
	}
	return parsed, nil
}

// misspelledKeys returns a warning for each key that is nearly one of ours. Other unknown keys belong to other programs.
func misspelledKeys(path string, top rawObject) []string {
	var warnings []string
	check := func(prefix string, object rawObject, known ...string) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			nearest, edits := notation.Nearest(key, known)
			// Two edits turn a short key into many an ordinary word.
			const shortKey = 5
			isClose := edits == 1 || (edits == 2 && len(nearest) > shortKey)
			// The manual writes "tools.exclude" for a key within an object.
			isDotted := strings.HasPrefix(key, "tools.")
			if isClose || isDotted {
				warnings = append(warnings, fmt.Sprintf("%s: %q is not a setting; did you mean %q?", path, prefix+key, prefix+nearest))
			}
		}
	}
	check("", top, "profile", "model", "tools", "mcpServers")
	check("tools.", top.object("tools"), "core", "exclude", "allowed")
	return warnings
}
