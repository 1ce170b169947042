package project

import (
	"fmt"
	"regexp"
	"strings"
)

// testGroup finds a list of a project's test tools in its pyproject.toml.
var testGroup = regexp.MustCompile(`(?m)^(dev|test|tests|testing)\s*=\s*\[`)

// fetchFromPyPI installs a program in a virtual environment of its own, so that the project's packages cannot break it.
func fetchFromPyPI(program string) func(folder) string {
	command := fmt.Sprintf("command -v %[1]s >/dev/null || { python3 -m venv %[2]s && %[2]s/bin/pip install --quiet %[1]s && "+
		"mkdir -p ~/.local/bin && ln -s %[2]s/bin/%[1]s ~/.local/bin; }", program, "~/.local/share/venvs/"+program)
	return func(folder) string { return command }
}

func installPip(f folder) []string {
	var wanted []string
	for _, name := range f.present(requirements) {
		wanted = append(wanted, "-r "+name)
	}
	settings := f.read("pyproject.toml")
	if f.has("setup.py") || strings.Contains(settings, "[project]") || strings.Contains(settings, "[build-system]") {
		wanted = append(wanted, "-e "+withExtras(settings))
	}
	commands := []string{"python3 -m venv .venv"}
	if len(wanted) > 0 {
		commands = append(commands, ".venv/bin/pip install --disable-pip-version-check "+strings.Join(wanted, " "))
	}
	return commands
}

// withExtras names the project itself for pip, with the optional dependencies that its tests need.
func withExtras(settings string) string {
	_, section, _ := strings.Cut(settings, "[project.optional-dependencies]")
	section, _, _ = strings.Cut(section, "\n[")
	var extras []string
	const groupNames = 4 // As many as testGroup knows, so that a hostile file cannot make the command long.
	for _, match := range testGroup.FindAllStringSubmatch(section, groupNames) {
		extras = append(extras, match[1])
	}
	if len(extras) == 0 {
		return "."
	}
	return "'.[" + strings.Join(extras, ",") + "]'"
}
