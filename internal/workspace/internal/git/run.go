// Package git is all that the host does with git. It distrusts every repository: it copies what it has to ask about
// into folders that it has just made, and runs git only there. The one command that sees a repository's configuration
// is `git config`, which runs nothing. It does not guard against a fault in git's parsing.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/program"
)

// Host is the machine on which git is asked.
type Host struct {
	// Home is the user's home folder.
	Home string
	// Temp is where scratch folders are made. No container may be able to write it.
	Temp string
}

// headOnMain is the HEAD file of a new git folder.
const headOnMain = "ref: " + Heads + "main\n"

// newScratch makes a git folder with these files, and a HEAD. The caller removes it.
func (h Host) newScratch(files map[string]string) (scratch, error) {
	dir, err := os.MkdirTemp(h.Temp, "scratch-")
	if err != nil {
		return "", err
	}
	files["HEAD"] = headOnMain
	if err := initialise(dir, files); err != nil {
		scratch(dir).remove()
		return "", err
	}
	return scratch(dir), nil
}

// scratch is a git folder of our own making that no container has been given.
type scratch string

func (s scratch) remove() { _ = os.RemoveAll(string(s)) }

func (s scratch) path(name string) string { return filepath.Join(string(s), name) }

// zeroEnded writes a list as git reads it with the flag -z.
func zeroEnded(items []string) io.Reader {
	var list strings.Builder
	for _, item := range items {
		list.WriteString(item + "\x00")
	}
	return strings.NewReader(list.String())
}

// splitZeroEnded reads a list as git writes it with the flag -z.
func splitZeroEnded(list string) []string {
	items := strings.Split(list, "\x00")
	return items[:len(items)-1]
}

// command returns a git that works in s. It reads no settings of the user's, runs no hook and connects to nothing.
func (s scratch) command(ctx context.Context, args ...string) *exec.Cmd {
	env := []string{
		"LC_ALL=C", "GIT_DIR=" + string(s), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0",
	}
	cmd := program.CommandWith(ctx, env, "git", append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.attributesFile=" + os.DevNull,
		"-c", "submodule.recurse=false", "-c", "protocol.allow=never", "-c", "gc.auto=0", "-c", "core.commitGraph=false",
		"-c", "core.protectHFS=true", "-c", "core.protectNTFS=true",
	}, args...)...)
	cmd.Dir = string(s)
	// The terminal's signals are for us. A second hang-up must not kill the git that saves a session's work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// maxOutput bounds what git may print about a container's commits.
const maxOutput = 64 << 20

// run runs git and returns its output.
func (s scratch) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stdout strings.Builder
	err := s.stream(ctx, stdin, &bounded.Writer{W: &stdout, Limit: maxOutput}, args...)
	return stdout.String(), err
}

// stream runs git and writes its output to stdout.
func (s scratch) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	stderr := bounded.Head{Limit: 2 << 10}
	cmd := s.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.Failed, fmt.Errorf("git is not installed on this machine: %w", err), "Install git.")
	default:
		return fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
}

// initialise makes a git folder at dir with these files. Empty ones are left out.
func initialise(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, sub := range []string{"objects", "objects/info", "refs", "hooks", "info"} {
		if err := os.Mkdir(filepath.Join(dir, sub), 0o755); err != nil {
			return err
		}
	}
	for name, text := range files {
		if text == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// pathsPerCall keeps a command line short.
const pathsPerCall = 200

// scratchFiles returns the files that give a scratch folder r's objects and attributes.
func (r *Repo) scratchFiles() map[string]string {
	return map[string]string{
		"config":                  r.format().String(),
		"objects/info/alternates": Quote(r.Objects()) + "\n",
		"info/attributes":         read(r.Common, "info/attributes"),
		userAttributes:            r.host.UserAttributes(r.User),
	}
}

// scratchWith makes a scratch folder that has r's objects and attributes, and these files. The caller removes it.
func (r *Repo) scratchWith(files map[string]string) (scratch, error) {
	all := r.scratchFiles()
	maps.Copy(all, files)
	return r.host.newScratch(all)
}
