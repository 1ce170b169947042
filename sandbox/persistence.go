package sandbox

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/workspace"
)

// maxPerPlace bounds the files of one folder that are looked at.
const maxPerPlace = 200

// persistencePlace is a file or folder whose content runs, or steers what runs, after the command that wrote it has ended.
type persistencePlace struct {
	reason string
	paths  []string
}

const (
	reasonGitHook   = "git runs it"
	reasonGitConfig = "git takes settings from it, which can run commands"
)

// persistenceInHome has paths in the home folder.
var persistenceInHome = []persistencePlace{
	{"a shell runs it when it starts", []string{
		".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile",
		".zlogin", ".config/fish/config.fish", ".config/fish/conf.d",
	}},
	{reasonGitConfig, []string{".gitconfig", ".config/git/config"}},
	{"ssh takes keys or commands from it", []string{".ssh/authorized_keys", ".ssh/config", ".ssh/rc"}},
	{"it is started at login", []string{".config/autostart", ".config/systemd/user", "Library/LaunchAgents"}},
	{"an editor or an agent runs commands from it", []string{
		".vimrc", ".config/nvim/init.lua", ".claude/settings.json", ".gemini/settings.json", ".codex/config.toml", ".cursor/mcp.json",
	}},
	{"it is first on PATH", []string{".local/bin"}},
}

// persistenceInWorkspace returns the places at the top of the workspace in which a write is traced to its program.
func persistenceInWorkspace(resolved policy.Resolved) []persistencePlace {
	isPattern := func(entry string) bool { return strings.ContainsAny(entry, "*?[{") }
	return []persistencePlace{
		{reasonGitHook, []string{".git/hooks"}},
		{reasonGitConfig, []string{".git/config"}},
		{"a CI service runs it", []string{".github/workflows", ".gitlab-ci.yml"}},
		{"an editor, an agent, a shell or a hook manager runs it", slices.DeleteFunc(slices.Clone(resolved.Profile.Workspace.Protect), isPattern)},
	}
}

// persistentFile is a file in one of those places, as it was at some time.
type persistentFile struct {
	reason string
	stat   nofollow.Stat
}

// scanHome returns the files of the home folder's persistence places, by path. What cannot be read is left out.
func scanHome(home string) map[string]persistentFile {
	files := map[string]persistentFile{}
	top, err := nofollow.Open(home)
	if err != nil {
		return files
	}
	defer top.Close()
	for _, place := range persistenceInHome {
		for _, path := range place.paths {
			for _, rel := range filesAt(top, path) {
				if stat, err := top.Lstat(rel); err == nil {
					files[rel] = persistentFile{place.reason, stat}
				}
			}
		}
	}
	return files
}

// filesAt returns the paths of what a folder holds, or rel itself if that is no folder.
func filesAt(top *nofollow.Dir, rel string) (paths []string) {
	folder, err := top.Sub(rel)
	if err != nil {
		return []string{rel}
	}
	defer folder.Close()
	names, _ := folder.Names()
	slices.Sort(names)
	for _, name := range names[:min(len(names), maxPerPlace)] {
		paths = append(paths, nofollow.Join(rel, name))
	}
	return paths
}

// recordHomeWrites puts on the timeline what has changed since a scan.
func (s *Session) recordHomeWrites(before map[string]persistentFile) {
	now := scanHome(s.record.Home())
	for _, rel := range slices.Sorted(maps.Keys(now)) {
		if now[rel] != before[rel] {
			s.sink.Emit(event.Persistence{Path: "~/" + rel, Reason: now[rel].reason})
		}
	}
}

// recordWorkspaceWrites puts on the timeline the git hooks and the risky files that the session has written.
func (s *Session) recordWorkspaceWrites(changes *workspace.Changes) {
	var written []event.Persistence
	for _, file := range changes.Withheld {
		if strings.Contains("/"+file.Path, "/.git/hooks/") {
			written = append(written, event.Persistence{Path: file.Path, Reason: reasonGitHook})
		}
	}
	for _, file := range changes.Risky() {
		if file.Kind != workspace.Deleted {
			written = append(written, event.Persistence{Path: file.Path, Reason: file.Risk})
		}
	}
	for _, write := range written[:min(len(written), maxPerPlace)] {
		s.sink.Emit(write)
	}
}
