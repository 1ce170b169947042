package project

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// AutoRun is a file that runs commands when its folder is opened.
type AutoRun struct {
	Path string
	// By says what would run it.
	By string
	// Fetches says that it names a program that downloads or decodes, as a dropper would.
	Fetches bool
}

// autoRuns lists files and what runs them. A file runs something only if it holds marker, which is empty for a script.
var autoRuns = []struct {
	paths      []string
	by, marker string
}{
	{[]string{".vscode/tasks.json"}, "VS Code runs a task in it on opening the folder", "folderOpen"},
	{[]string{".devcontainer/devcontainer.json", ".devcontainer.json"}, "a dev container runs its commands", "Command\""},
	{[]string{".idea/startup.xml", ".idea/workspace.xml"}, "JetBrains editors run its start-up tasks", "ProjectStartup"},
	{[]string{".envrc"}, "direnv runs it on entering the folder", ""},
	{[]string{"mise.toml", ".mise.toml"}, "mise runs its hooks on entering the folder", "[hooks"},
	{[]string{".exrc", ".vimrc", ".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua"}, "Vim can run it on starting in the folder", ""},
	{[]string{".dir-locals.el"}, "Emacs evaluates it on opening a file", "eval"},
	{[]string{".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json", ".cursor/hooks.json", ".sandbox/settings.json"},
		"an agent runs its hooks or servers", `"command"`},
	{[]string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".roo/mcp.json", ".kiro/settings/mcp.json", ".zed/settings.json", "opencode.json", ".codex/config.toml"},
		"an agent starts its MCP servers", "command"},
	{[]string{".git/config"}, "git runs the program that it names on each status", "fsmonitor"},
}

var fetcher = regexp.MustCompile(`(?i)\b(curl|wget|ncat|nc|base64|powershell|Invoke-WebRequest)\b|/dev/tcp/`)

// RunsOnOpening lists the files at the top of a folder that an editor, a shell or an agent would run. Most of these tools
// ask first. A symlink in such a place is listed unread.
func RunsOnOpening(root string) (found []AutoRun) {
	top, err := nofollow.Open(root)
	if err != nil {
		return nil
	}
	defer top.Close()
	isLink := func(rel string) bool {
		st, err := top.Lstat(rel)
		return err == nil && st.IsLink()
	}
	add := func(file AutoRun) {
		if !slices.ContainsFunc(found, func(seen AutoRun) bool { return seen.Path == file.Path }) {
			found = append(found, file)
		}
	}
	const byLink = "a symlink where an editor or an agent looks for commands"
	for _, kind := range autoRuns {
		for _, path := range kind.paths {
			first, _, _ := strings.Cut(path, "/")
			text := folder{top: top}.read(path)
			switch {
			case isLink(first):
				add(AutoRun{Path: first, By: byLink})
			case isLink(path):
				add(AutoRun{Path: path, By: byLink})
			case text != "" && strings.Contains(text, kind.marker):
				add(AutoRun{Path: path, By: kind.by, Fetches: fetcher.MatchString(text)})
			}
		}
	}
	return found
}
