package hometools

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

const maxPinFile = 256 << 10

// ownPinFiles pin one kind's version, and sharedPinFiles that of any kind.
var (
	ownPinFiles = map[string][]string{
		"node": {".nvmrc", ".node-version"}, "python": {".python-version"}, "go": {".go-version"},
		"rust": {"rust-toolchain.toml", "rust-toolchain"}, "java": {".java-version"},
	}
	sharedPinFiles = []string{"mise.toml", ".mise.toml", ".tool-versions", ".sdkmanrc"}
)

// asdfNames are the kinds that asdf calls otherwise.
var asdfNames = map[string]string{"nodejs": "node", "golang": "go"}

var plainVersion = regexp.MustCompile(`^[\w.+-]{1,64}$`)

// Pin returns the version of a kind that the project in root asks for, and the file that says so. Both may be empty.
func Pin(root, kindName string) (version, file string) {
	top, err := nofollow.Open(root)
	if err != nil {
		return "", ""
	}
	defer top.Close()
	for _, name := range slices.Concat(ownPinFiles[kindName], sharedPinFiles) {
		data, _ := top.ReadFile(name, maxPinFile) // A file that cannot be read pins nothing.
		if version := versionIn(name, data, kindName); plainVersion.MatchString(version) {
			return normalize(version), name
		}
	}
	return "", ""
}

// normalize turns a manager's own way to write a version into one that [Toolchain.Is] knows. An alias counts as none.
func normalize(version string) string {
	switch version {
	case "node", "current":
		return "latest"
	case "lts", "system":
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(version, ".x"), ".x")
}

// versionIn reads a kind's version from a project's file or a manager's defaults. The name decides the format.
func versionIn(name string, data []byte, kindName string) string {
	text, _ := textfile.Decode(data)
	if path.Ext(name) == ".toml" || strings.Contains(string(text), "[toolchain]") {
		return versionInTOML(text, kindName)
	}
	listsKinds := slices.Contains(sharedPinFiles, path.Base(name))
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		switch {
		case len(words) > 0 && !listsKinds:
			return words[0]
		case len(words) > 1 && (words[0] == kindName || asdfNames[words[0]] == kindName):
			return words[1]
		}
	}
	return ""
}

// versionInTOML reads the files of rustup and mise.
func versionInTOML(text []byte, kindName string) string {
	var file struct {
		Default   string `toml:"default_toolchain"`
		Toolchain struct{ Channel string }
		// A tool has a version, a list of them, or a table.
		Tools map[string]any
	}
	if toml.Unmarshal(text, &file) != nil {
		return ""
	}
	tool := file.Tools[kindName]
	if list, ok := tool.([]any); ok && len(list) > 0 {
		tool = list[0]
	}
	if table, ok := tool.(map[string]any); ok {
		tool = table["version"]
	}
	version, _ := tool.(string)
	return cmp.Or(version, file.Toolchain.Channel, file.Default)
}
