package hostimage

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// containerPath keeps the entries of the user's PATH that exist in the container, in their order.
func (m Machine) containerPath() string {
	var kept []string
	keep := func(dir string) {
		if !slices.Contains(kept, dir) && !strings.Contains(dir, ":") {
			kept = append(kept, dir)
		}
	}
	for _, entry := range m.pathEntries() {
		// Rustup's commands are proxies, in a folder beside Cargo's registry tokens. The toolchain works without them.
		if toolchain, ok := m.rustToolchain(entry); ok {
			if inside, ok := m.inContainer(toolchain); ok {
				keep(inside)
			}
		}
		if inside, ok := m.inContainer(entry); ok {
			keep(inside)
		}
	}
	for _, dir := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"} {
		keep(dir)
	}
	return strings.Join(kept, ":")
}

// pathEntries returns the absolute entries of PATH that exist, with their links followed.
func (m Machine) pathEntries() []string {
	var entries []string
	for _, entry := range filepath.SplitList(m.Path) {
		if resolved, ok := m.resolve(entry); ok && filepath.IsAbs(entry) {
			entries = append(entries, resolved)
		}
	}
	return entries
}

// inContainer says where a resolved path of the machine appears, if the user's mounts or the programs hold it.
func (m Machine) inContainer(path string) (string, bool) {
	for _, mount := range m.Mounts {
		if source, ok := m.resolve(mount.Source); ok && dirs.Within(source, path) {
			return filepath.Join(mount.Target, strings.TrimPrefix(path, source)), true
		}
	}
	return path, inSystem(path) && !inAny(append(maskedFolders(), m.Dirs.Home), path)
}

var defaultToolchain = regexp.MustCompile(`(?m)^default_toolchain\s*=\s*"([\w.-]+)"`)

// rustToolchain returns the commands of rustup's default toolchain, if entry is where rustup's proxies are.
func (m Machine) rustToolchain(entry string) (string, bool) {
	if entry != filepath.Join(m.Dirs.Home, ".cargo", "bin") {
		return "", false
	}
	rustup := filepath.Join(m.Dirs.Home, ".rustup")
	settings, _ := os.ReadFile(m.real(filepath.Join(rustup, "settings.toml"))) // no file, no match
	match := defaultToolchain.FindSubmatch(settings)
	if match == nil {
		return "", false
	}
	// The setting may leave out the platform that the folder's name ends with.
	for _, bin := range m.expand([]string{filepath.Join(rustup, "toolchains", string(match[1])+"*", "bin")}) {
		if resolved, ok := m.resolve(bin); ok {
			return resolved, true
		}
	}
	return "", false
}
