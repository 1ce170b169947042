package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// gitTimeout is how long the first request waits for git's state.
const gitTimeout = 5 * time.Second

// filterKeys are the settings through which `git status` would run a program, and the one that adds a file of settings.
const filterKeys = `\.(clean|process)$|^extensions\.worktreeconfig$`

// opening returns what a model would otherwise spend its first turns on finding out. It is worked out once under each
// profile.
func (s *Session) opening(ctx context.Context) (string, error) {
	m := &s.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opening != "" {
		return m.opening, nil
	}
	hello, err := s.Ready(ctx)
	if errors.Is(err, sandbox.ErrLost) { // The next call gets a new container.
		hello, err = s.Ready(ctx)
	}
	if err != nil {
		return "", err
	}
	git := "The workspace is not the top of a git repository."
	// A long listing may have been cut short before .git, so git is asked then too.
	if slices.Contains(hello.Top, ".git/") || slices.Contains(hello.Top, ".git") || len(hello.Top) > maxListed {
		git = s.describeGit(ctx)
	}
	facts := []string{"The date is " + time.Now().Format("Monday, 2 January 2006") + "."}
	if git != "" {
		facts = append(facts, git)
	}
	if len(hello.Top) > 0 {
		facts = append(facts, "The top folder holds "+quotedList(hello.Top)+".")
	} else {
		facts = append(facts, "The top folder is empty.")
	}
	if len(hello.Programs) > 0 {
		facts = append(facts, "These toolchains are on the PATH: "+quotedList(hello.Programs)+".")
	}
	if commands, places := s.Installed(); len(commands) > 0 {
		facts = append(facts, "Set-up has run "+quotedList(commands)+". What it installed is there, in "+quotedList(append([]string{"$HOME"}, places...))+".")
	}
	if s.Policy().Profile.Workspace.Mode == profiles.Review {
		facts = append(facts, "Files that git ignores are not applied to the user's folder, so put no result in one.")
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	m.opening = s.Record().Secrets().String("\n# At the start\n\n- " + strings.Join(facts, "\n- ") + "\n")
	return m.opening, nil
}

// describeGit returns the branch and the state, or nothing if git cannot tell. Nobody has approved these commands,
// so they must run nothing that the repository configures.
func (s *Session) describeGit(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	if s.mayRunFilters(ctx) {
		branch, code := s.git(ctx, "branch", "--show-current")
		if code != 0 {
			return ""
		}
		return fmt.Sprintf("Git is on the branch %.100q.", strings.TrimSpace(branch.first))
	}
	status, code := s.git(ctx, "status", "--porcelain", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules")
	if code != 0 || status.lines == 0 {
		return ""
	}
	branch, _, _ := strings.Cut(strings.TrimPrefix(status.first, "## "), "...")
	branch = strings.TrimPrefix(branch, "No commits yet on ")
	state := "the working tree is clean"
	if status.lines > 1 {
		state = "the working tree has " + termtext.Count(status.lines-1, "changed or untracked path")
	}
	return fmt.Sprintf("Git is on the branch %.100q, and %s.", branch, state)
}

// mayRunFilters reports whether the repository's own settings could name a filter. A private git folder has only ours.
func (s *Session) mayRunFilters(ctx context.Context) bool {
	if s.Policy().Profile.Workspace.Git != profiles.GitShared {
		return false
	}
	const noSuchKey = 1
	_, code := s.git(ctx, "config", "--local", "--includes", "--get-regexp", filterKeys)
	return code != noSuchKey
}

// git runs git in the container, and returns its output and its status. That is -1 if it did not run to its end.
func (s *Session) git(ctx context.Context, args ...string) (*lineCounter, int) {
	out := &lineCounter{}
	code, err := s.RunQuietly(ctx, wire.Command{
		Argv:   slices.Concat([]string{"git", "--git-dir=.git", "--no-optional-locks", "-c", "core.fsmonitor=false"}, args),
		Env:    []string{"LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="},
		Stdout: out,
	})
	if err != nil || ctx.Err() != nil {
		return &lineCounter{}, -1
	}
	return out, code
}

// lineCounter counts the lines of any amount of output, and keeps the start of the first.
type lineCounter struct {
	first string
	lines int
}

func (c *lineCounter) Write(data []byte) (int, error) {
	text := string(data)
	if c.lines == 0 {
		line, _, _ := strings.Cut(text, "\n")
		c.first = fmt.Sprintf("%.200s", c.first+line)
	}
	c.lines += strings.Count(text, "\n")
	return len(data), nil
}
