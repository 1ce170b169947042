package tools

// WriteFile creates a file that does not exist yet.
type WriteFile struct {
	Path       string `json:"path"`
	NewContent string `json:"new_content"`
}

// ToolName implements [Args].
func (WriteFile) ToolName() string { return "write_file" }

// Subject implements [Args].
func (a WriteFile) Subject() string { return a.Path }

func writeFileSpec() spec {
	return spec{
		name:   WriteFile{}.ToolName(),
		decode: decode[WriteFile],
		about: "Creates a new file, and any folders above it. It fails if the file exists: change an existing file with " +
			"replace. The user may be shown the content and asked first.",
		params: []param{
			{name: "path", alias: "file_path", kind: text, required: true, about: "Absolute path of the new file."},
			{name: "new_content", alias: "content", kind: text, required: true, mayBeEmpty: true,
				about: "The complete content, written exactly as given. Never abbreviate it with placeholders."},
		},
	}
}
