// Package hometools finds, on the host, the toolchains that version managers keep in the user's home folder, and says
// which of their files are programs. It runs none of them. It trusts the home folder and distrusts the project, whose
// files only ever choose among the versions that are installed.
package hometools

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// Toolchain is one installation.
type Toolchain struct {
	// Kind is node, python, rust, go, java, maven, gradle or uv.
	Kind    string `json:"kind"`
	Manager string `json:"manager,omitempty"`
	Version string `json:"version,omitempty"`
	// Root is its folder, with no symlink on the way. For uv it is the program itself.
	Root string `json:"root"`
}

// String names it, as in "pyenv's python 3.12.1".
func (t Toolchain) String() string {
	if t.Manager == "" {
		return "your " + t.Kind
	}
	return t.Manager + "'s " + t.Kind + " " + t.Version
}

// Bin returns the folder that belongs on PATH.
func (t Toolchain) Bin() string {
	if t.Kind == uv {
		return filepath.Dir(t.Root)
	}
	return filepath.Join(t.Root, "bin")
}

// Parts returns the files and folders to mount, or nothing if the toolchain is gone. None of them is a symlink.
func (t Toolchain) Parts() []string {
	k := kindNamed(t.Kind)
	program := filepath.Join(t.Bin(), k.program)
	// The interpreter of a virtual environment is a link to another installation.
	if !isProgram(program) || !dirs.Within(t.Root, dirs.Resolve(program)) {
		return nil
	}
	if t.Kind == uv {
		return []string{t.Root}
	}
	var parts []string
	for _, name := range k.parts {
		part := filepath.Join(t.Root, name)
		info, err := os.Stat(part)
		mountable := err == nil && (info.IsDir() || info.Mode().IsRegular())
		if mountable && dirs.Resolve(part) == part {
			parts = append(parts, part)
		}
	}
	return parts
}

func kindNamed(name string) kind {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == name }); i >= 0 {
		return kinds[i]
	}
	return kind{}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

var shellSeparators = regexp.MustCompile(`[\s;&|()'"]+`)

// KindsIn returns the kinds whose commands a line for the shell names.
func KindsIn(line string) []string {
	words := shellSeparators.Split(line, -1)
	var names []string
	for _, k := range kinds {
		if slices.ContainsFunc(k.commands, func(command string) bool { return slices.Contains(words, command) }) {
			names = append(names, k.name)
		}
	}
	return names
}

// Is reports whether the toolchain has a version that a file names in full or in part: 3.12 is 3.12.1, and 3.1 is not.
func (t Toolchain) Is(pin string) bool {
	pin = strings.TrimPrefix(pin, "v")
	switch pin {
	case "":
		return false
	case "latest":
		return t.Version != ""
	}
	matches := func(version string) bool {
		rest, found := strings.CutPrefix(version, pin)
		return found && (rest == "" || strings.ContainsAny(rest[:1], ".-+"))
	}
	// SDKMAN writes 21.0.2-tem, and asdf temurin-21.0.2.
	_, withoutVendor, _ := strings.Cut(t.Version, "-")
	return matches(t.Version) || matches(withoutVendor)
}
