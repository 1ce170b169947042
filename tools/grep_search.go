package tools

// GrepSearch finds lines by a regular expression.
type GrepSearch struct {
	Pattern string `json:"pattern"`
	// Path is the folder or file to search; empty is the workspace.
	Path string `json:"path,omitempty"`
	// Include is a glob that files have to match.
	Include string `json:"include,omitempty"`
	// Context is how many lines to show before and after each match.
	Context int `json:"context,omitempty"`
}

// ToolName implements [Args].
func (GrepSearch) ToolName() string { return "grep_search" }

// Subject implements [Args].
func (a GrepSearch) Subject() string { return within(a.Pattern, a.Path) }

func grepSearchSpec() spec {
	return spec{
		name:     GrepSearch{}.ToolName(),
		decode:   decode[GrepSearch],
		readOnly: true,
		about: "Searches the content of files for a regular expression, line by line, and returns up to 500 matches as " +
			"'path:line:text'. It is fast and needs no approval, so prefer it to grep or rg in the shell. It skips binary files, " +
			".git and whatever .gitignore or .geminiignore excludes; to search an ignored folder or file, give it as path.",
		params: []param{
			{name: "pattern", kind: text, required: true, about: "Regular expression in RE2 syntax (no look-around or backreferences). " +
				"Case-sensitive unless it starts with (?i). Escape literal punctuation: 'foo\\('."},
			{name: "path", alias: "dir_path", kind: text, about: "Folder or file to search. Default: the workspace."},
			{name: "include", alias: "include_pattern", kind: text,
				about: "Search only files that match this glob: '*.go' at any depth, or 'src/**/*.{ts,tsx}'."},
			{name: "context", kind: integer, about: "Lines to show before and after each match, at most 50. Default 0."},
		},
	}
}
