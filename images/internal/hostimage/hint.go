package hostimage

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

const (
	// hintWindow is how much of the end of an output is searched.
	hintWindow = 8 << 10
	// hintNames bounds the look-ups that one output can cause.
	hintNames = 8
)

// Hint names the mounts that bring in a command that output reports as missing, or returns nothing. The output is
// hostile: all that it can learn is where a command on the user's PATH is installed.
func (m Machine) Hint(output string) string {
	for _, name := range missingCommands(output[max(len(output)-hintWindow, 0):]) {
		var flags []string
		for _, folder := range m.foldersFor(name) {
			flags = append(flags, "--mount "+m.shellWord(folder))
		}
		if len(flags) > 0 {
			return fmt.Sprintf("%s is installed outside /usr, so the image host lacks it. Bring it in with: %s", name, strings.Join(flags, " "))
		}
	}
	return ""
}

// commandName captures the name of a command.
const commandName = `(\w[\w.+-]{0,63})`

// notFound matches what programs print about a missing command. Only one of its groups takes part in a match.
var notFound = regexp.MustCompile(`(?m)` +
	`command not found: ` + commandName + // zsh
	`|(?:^|[\s"])` + commandName + `"?: (?:command not found|not found|executable file not found)` + // bash, sh and Go
	`|(?:env|make(?:\[\d+\])?): ['‘]?` + commandName + `['’]?: No such file`) // env and make

// missingCommands returns the first few commands that output reports as missing.
func missingCommands(output string) []string {
	var names []string
	for _, match := range notFound.FindAllStringSubmatch(output, hintNames) {
		names = append(names, strings.Join(match[1:], ""))
	}
	return names
}

// foldersFor returns what to mount for the command that the user's own shell would run.
func (m Machine) foldersFor(name string) []string {
	for _, entry := range m.pathEntries() {
		if toolchain, ok := m.rustToolchain(entry); ok && m.executable(filepath.Join(toolchain, name)) {
			return m.missing(toolchain)
		}
		if command := filepath.Join(entry, name); m.executable(command) {
			target, _ := m.resolve(command)
			return m.missing(entry, filepath.Dir(target))
		}
	}
	return nil
}

func (m Machine) executable(path string) bool {
	info, err := os.Stat(m.real(path))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// missing returns the folders to mount so that the container has the commands of bins. It never names the home folder.
func (m Machine) missing(bins ...string) []string {
	var folders []string
	for _, bin := range bins {
		if _, ok := m.inContainer(bin); ok || dirs.Within(m.Workspace, bin) {
			continue
		}
		folder := m.installation(bin)
		if !dirs.Within(folder, m.Dirs.Home) && !inAny(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// installation returns the least folder that the commands in bin need. It is never one that programs share, such
// as ~/.local or ~/.cargo, because those hold credentials too.
func (m Machine) installation(bin string) string {
	for _, manager := range []string{".nvm", ".pyenv", ".rbenv", ".nodenv", ".goenv", ".rustup"} {
		if root, ok := m.resolve(filepath.Join(m.Dirs.Home, manager)); ok && dirs.Within(root, bin) {
			return root
		}
	}
	prefix := filepath.Dir(bin)
	shared := []string{m.Dirs.Home, filepath.Join(m.Dirs.Home, ".local"), filepath.Join(m.Dirs.Home, ".cargo")}
	hasBinAndLib := filepath.Base(bin) == "bin" && m.exists(filepath.Join(prefix, "lib"))
	if hasBinAndLib && !slices.Contains(shared, prefix) {
		return prefix
	}
	return bin
}

var needsNoQuotes = regexp.MustCompile(`^[\w./+@-]+$`)

// shellWord writes path as the user would type it.
func (m Machine) shellWord(path string) string {
	if !needsNoQuotes.MatchString(path) {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	if rest, ok := strings.CutPrefix(path, m.Dirs.Home+"/"); ok {
		return "~/" + rest
	}
	return path
}
