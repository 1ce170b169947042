package git

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

var (
	// commandKey matches the keys whose value git gives to a shell.
	commandKey = regexp.MustCompile(`^(filter\..+\.(clean|smudge|process)|diff\..+\.(textconv|command)|merge\..+\.driver|` +
		`(diff|merge)tool\..+\.cmd|credential\.(.+\.)?helper|gpg\.(.+\.)?program|diff\.external|sequence\.editor|` +
		`core\.(fsmonitor|sshcommand|askpass|editor|pager))$`)
	// A command's words are taken both with and without regard to quotes, since a quoted one may be a command itself.
	quotedWord = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	plainWord  = regexp.MustCompile("(\\\\ |[^\\s\"'`;|&<>()=!])+")
	// credential matches an address with a password or token in it, and the names under which one is usually set.
	credential = regexp.MustCompile(`(?i)https?://[^/\s]+@|://[^/\s]*:[^/\s]*@|extraheader|token|passw|pass\s*=|secret|api-?key`)
)

// Runs lists the paths that git on the host would run or take settings from for r, beside its git folder.
func (r *Repo) Runs() []string {
	paths := slices.Clone(r.Includes)
	for _, s := range slices.Concat(r.Config, r.includedSettings) {
		if s.Key == "core.hookspath" {
			paths = append(paths, expandPath(r.host.Home, r.Work, s.Value))
		} else if commandKey.MatchString(s.Key) {
			paths = append(paths, r.scriptsIn(s.Value)...)
		}
	}
	hooks := filepath.Join(r.Common, "hooks")
	entries, _ := os.ReadDir(hooks + "/") // With the slash, a FIFO of that name is not opened.
	for _, hook := range entries {
		paths = append(paths, filepath.Join(hooks, hook.Name()))
	}
	paths = append(paths, hooks)
	for _, path := range slices.Clone(paths) {
		paths = append(paths, dirs.Resolve(path))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// scriptsIn returns the files that a shell command may name, when it runs at the top of the working tree.
func (r *Repo) scriptsIn(command string) (paths []string) {
	for _, word := range slices.Concat(quotedWord.FindAllString(command, -1), plainWord.FindAllString(command, -1)) {
		word = strings.ReplaceAll(strings.Trim(word, `"'`), `\ `, " ")
		candidates := []string{expandPath(r.host.Home, r.Work, word)}
		// What comes first in $PWD/x or $(git rev-parse --show-toplevel)/x is most likely the top.
		if first, rest, found := strings.Cut(word, "/"); found && (first == "" || first[0] == '$') {
			candidates = append(candidates, filepath.Join(r.Work, rest))
		}
		for _, path := range candidates {
			info, err := os.Stat(path)
			isFile := err == nil && !info.IsDir()
			// A session could create the file that a word such as ./lint.sh names.
			mayBecomeFile := err != nil && strings.ContainsAny(word, "./")
			if isFile || mayBecomeFile {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// HoldsCredential reports whether a file of git's configuration seems to hold a password or a token.
func HoldsCredential(file string) bool { return credential.MatchString(readLinked(file)) }
