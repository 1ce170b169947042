package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// movedPrograms is where a program is mounted whose own path lies under /tmp or the container's home. There the container
// could rename a folder above the mount, and put another program at that path.
const movedPrograms = "/sandbox-mcp"

// ProgramFiles returns the words of an entry that name the server's own code: the command if it is a path, and the
// script that it gives an interpreter.
func ProgramFiles(s *settings.MCPServer) []*string {
	var words []*string
	if strings.Contains(s.Command, "/") {
		words = append(words, &s.Command)
	}
	interpreters := []string{"sh", "bash", "zsh", "node", "nodejs", "bun", "deno", "tsx", "python", "uv", "ruby", "perl", "php", "java"}
	if !slices.Contains(interpreters, strings.TrimRight(filepath.Base(s.Command), "0123456789.")) {
		return words
	}
	endings := []string{".sh", ".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".pl", ".php", ".jar"}
	for i, arg := range s.Args {
		switch {
		case slices.Contains([]string{"-c", "-e", "-m", "--eval", "--directory"}, arg):
			return words // What follows is code, a module's name, or relative to another folder.
		case slices.Contains(endings, filepath.Ext(arg)) && !strings.HasPrefix(arg, "-") && !strings.Contains(arg, ":"):
			return append(words, &s.Args[i])
		}
	}
	return words
}

// FromImage reports whether a path lies in a system folder, which the image supplies.
func FromImage(path string) bool { return withinAny(path, "/usr", "/bin", "/sbin") }

func withinAny(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return dirs.Within(folder, path) })
}

// mountProgram makes sure that a server of the user's runs the user's files, whatever the workspace holds.
func (r *Resolved) mountProgram(s *MCPServer) error {
	planned := slices.Clone(r.Profile.Mounts)
	for _, word := range ProgramFiles(&s.MCPServer) {
		isRelative := !filepath.IsAbs(*word) && !strings.HasPrefix(*word, "~/")
		if isRelative && !filepath.IsAbs(s.Cwd) {
			return fmt.Errorf("%s is a relative path, so any repository could supply it. Write its absolute path, "+
				"or move the server to the project's settings", *word)
		}
		path, err := notation.Path(*word, s.Cwd)
		if err != nil {
			return err
		}
		*word, planned, err = r.placeProgram(path, planned)
		if err != nil {
			return err
		}
	}
	if len(planned) == len(r.Profile.Mounts) {
		return nil
	}
	// A mount that is refused would stop the session, and this one must stop only its server.
	check := mounts.Request{Root: r.Workspace, Extra: planned, Dirs: r.Dirs, AllowBroad: r.AllowBroad}
	if err := check.Check(); err != nil {
		return fmt.Errorf("its program cannot be mounted: %w", err)
	}
	r.Profile.Mounts = planned
	return nil
}

// placeProgram returns the path at which the container finds the host's file at path. It also returns planned, with one
// more mount if the file needs one.
func (r *Resolved) placeProgram(path string, planned []profiles.Mount) (string, []profiles.Mount, error) {
	for _, m := range planned {
		underTarget := dirs.Within(m.Target, path)
		if m.Writable && (underTarget || dirs.Within(dirs.Resolve(m.Source), dirs.Resolve(path))) {
			return "", nil, fmt.Errorf("%s lies in the writable mount %s, where the container could replace it", path, m.Source)
		}
		// A read-only folder supplies the file already, unless the workspace is mounted over a part of that folder.
		if underTarget && m.Target != path && !dirs.Within(m.Target, r.Workspace) {
			return path, planned, nil
		}
	}
	inWorkspace := dirs.Within(r.Workspace, path)
	movable := withinAny(path, "/tmp", wire.HomePath)
	info, err := os.Stat(path)
	// What the host lacks must come from the image, unless the container could create it.
	onlyInImage := !movable && errors.Is(err, fs.ErrNotExist)
	if !inWorkspace && (FromImage(path) || onlyInImage) {
		return path, planned, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return "", nil, fmt.Errorf("%s is not a file on this machine", path)
	}
	target := path
	if movable && !inWorkspace {
		target = movedPrograms + path
	}
	if !slices.ContainsFunc(planned, func(m profiles.Mount) bool { return m.Target == target }) {
		planned = append(planned, profiles.Mount{Source: path, Target: target})
	}
	return target, planned, nil
}
