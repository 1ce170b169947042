// Package program finds every program that the host runs. It distrusts PATH: a shell often points it into a project,
// as for .venv/bin, where a repository or a container chooses what a name such as git means.
package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotFound says that there is no such program, or none that is trusted.
var ErrNotFound = exec.ErrNotFound

// Find returns the absolute path of a program, given by its name or its absolute path. It passes over every program
// that is not [Trusted]. The error wraps [ErrNotFound].
func Find(name string) (string, error) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, entry+"/"+name)
		}
	}
	state := ourState()
	var notFound error = &exec.Error{Name: name, Err: ErrNotFound}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			continue
		}
		if _, err := exec.LookPath(candidate); err != nil {
			continue
		}
		if why := whyUntrusted(candidate, state); why != "" {
			notFound = fmt.Errorf("%w; %s is not run, because %s", notFound, candidate, why)
			continue
		}
		return candidate, nil
	}
	return "", notFound
}

// Path returns PATH without the entries that are not [Trusted]. Give it to a program that may start others.
func Path() string {
	state := ourState()
	entries := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return whyUntrusted(entry, state) != "" })
	if len(entries) == 0 {
		return os.DevNull // An empty PATH would mean the current folder.
	}
	return strings.Join(entries, string(filepath.ListSeparator))
}

// Command is [exec.CommandContext] for the program that [Find] returns. It runs in the root folder, since the current
// one may be a workspace, and with our own variables but for [Path]. If there is no such program, starting it fails.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return CommandWith(ctx, os.Environ(), name, args...)
}

// CommandWith is [Command] with the variables env in place of our own.
func CommandWith(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	path, err := Find(name)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Err = err
	cmd.Dir = "/"
	cmd.Env = append(slices.Clip(env), "PATH="+Path())
	return cmd
}
