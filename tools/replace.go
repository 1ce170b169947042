package tools

// Replace changes the one occurrence of a fragment in a file.
type Replace struct {
	Path string `json:"path"`
	// OldString is empty only to fill an empty file.
	OldString string `json:"old_string"`
	NewString string `json:"new_string"`
}

// ToolName implements [Args].
func (Replace) ToolName() string { return "replace" }

// Subject implements [Args].
func (a Replace) Subject() string { return a.Path }

func replaceSpec() spec {
	return spec{
		name:   Replace{}.ToolName(),
		decode: decode[Replace],
		about: "Edits an existing file by replacing the one occurrence of old_string with new_string. Both are literal text: " +
			"no patterns, no escaping, no line numbers. Read the file first and copy old_string from it, with enough lines around " +
			"the change to make it unique. It fails, and changes nothing, if old_string occurs several times or not at all. " +
			"The file keeps its encoding, line endings and permissions. For several changes make several calls; they run in order. " +
			"The user may be shown the diff and asked first.",
		params: []param{
			{name: "path", alias: "file_path", kind: text, required: true, about: "Absolute path of the file."},
			{name: "old_string", kind: text, required: true, mayBeEmpty: true,
				about: "The exact text to replace, with its indentation. Empty only to fill an empty file."},
			{name: "new_string", kind: text, required: true, mayBeEmpty: true,
				about: "The text to put in its place. Empty deletes old_string."},
		},
	}
}
