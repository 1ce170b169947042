// Package mounts decides, on the host, which of the host's paths may enter a container. It distrusts every symlink
// that a repository or a container could have made, and changes nothing.
package mounts

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// Paths in the container that the workspace's git needs.
const (
	GitFolders = "/sandbox-git"
	GitObjects = "/sandbox-objects"
	GitConfig  = "/sandbox-gitconfig"
)

// Agent is where the container finds the agent of `sandbox agent`.
const Agent = "/sandbox-agent"

// Request is the host's paths that a session asks for.
type Request struct {
	// Root is the user's folder: absolute, with symlinks resolved.
	Root  string
	Extra []profiles.Mount
	Dirs  dirs.Dirs
	// AllowBroad lets a mount hold the home folder or our own files.
	AllowBroad bool
}

// Check makes the refusals that need no look into the workspace.
func (r Request) Check() error {
	if info, err := os.Stat(r.Root); err != nil || !info.IsDir() {
		return fault.New(fault.Usage, fmt.Errorf("the workspace %s is not a folder", r.Root), "Name one with -C.")
	}
	if err := r.CheckBreadth("the workspace", r.Root); err != nil && !r.Dirs.IsClone(r.Root) {
		return err
	}
	if reserved(r.Root) {
		return fault.New(fault.Usage, fmt.Errorf("the workspace cannot be %s, which the container needs for itself", r.Root),
			"Choose another folder with -C.")
	}
	_, err := r.Extras()
	return err
}

// CheckBreadth refuses a source that lies among our own files, or that holds much more than a project. what names it.
func (r Request) CheckBreadth(what, source string) error {
	if slices.ContainsFunc(r.Dirs.Own(), func(own string) bool { return contains(own, source) }) {
		return fault.New(fault.Usage, fmt.Errorf("%s %s lies among sandbox's own files", what, source),
			"Choose another folder; not even --allow-broad-mount allows this one.")
	}
	held := ""
	switch {
	case r.AllowBroad:
		return nil
	case contains(source, r.Dirs.Home):
		held = "your home folder"
	case source == dirs.Resolve("/home") || source == "/Users":
		held = "the home folders"
	case contains(source, dirs.Resolve(path.Join(r.Dirs.Home, ".config"))):
		held = "the settings of your programs"
	case slices.ContainsFunc(r.Dirs.Own(), func(own string) bool { return contains(source, own) }):
		held = "sandbox's own settings, sessions or cache"
	default:
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("%s %s holds %s", what, source, held),
		"Choose a narrower folder, or insist with --allow-broad-mount.")
}

// contains is dirs.Within that also knows dir under another spelling or as a bind mount.
func contains(dir, inner string) bool {
	if dirs.Within(dir, inner) {
		return true
	}
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for ; path.IsAbs(inner) && inner != "/"; inner = path.Dir(inner) {
		if info, err := os.Stat(inner); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}

// reserved reports whether the container needs this path for itself.
func reserved(target string) bool {
	trees := []string{"/proc", "/sys", GitFolders, GitObjects, GitConfig, wire.GuestPath, wire.MirrorPath}
	return target == "/" || target == "/dev" || nofollow.UnderAny(trees, target)
}

// Extras returns the user's own mounts, with their sources resolved.
func (r Request) Extras() ([]profiles.Mount, error) {
	// A symlink in one of these may be a repository's, or an earlier container's.
	hostile := []string{r.Root}
	for _, m := range r.Extra {
		if m.Writable {
			hostile = append(hostile, dirs.Resolve(m.Source))
		}
	}
	var mounts []profiles.Mount
	for _, m := range r.Extra {
		refuse := func(err error, hint string) error {
			return fault.New(fault.Usage, fmt.Errorf("mount %s: %w", m.Source, fault.WithoutPath(err)), hint)
		}
		source, err := resolveOutside(m.Source, hostile)
		if err != nil {
			return nil, refuse(err, "Name an existing file or folder by its real path.")
		}
		if info, err := os.Lstat(source); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return nil, refuse(errors.New("it is a socket, a pipe or a device, which would be a way out of the sandbox"),
				"Reach a service with --allow-host host.sandbox.internal:PORT.")
		}
		if err := r.CheckBreadth("the mount", source); err != nil {
			return nil, err
		}
		m.Target = path.Clean(m.Target)
		repeated := slices.ContainsFunc(mounts, func(earlier profiles.Mount) bool { return earlier.Target == m.Target })
		if reserved(m.Target) || m.Target == r.Root || repeated {
			return nil, refuse(fmt.Errorf("%s is taken in the container", m.Target), "Choose another place, as in --mount SRC:DST.")
		}
		m.Source = source
		mounts = append(mounts, m)
	}
	return mounts, nil
}

// resolveOutside follows the symlinks in an absolute path, and refuses one that lies in a hostile folder.
func resolveOutside(full string, hostile []string) (string, error) {
	at, rest := "/", strings.Split(full, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", err
		}
		if info.Mode()&os.ModeSymlink == 0 {
			at = next
			continue
		}
		if slices.ContainsFunc(hostile, func(dir string) bool { return contains(dir, at) }) {
			return "", fmt.Errorf("%s is a symlink that a repository or a container could have made", next)
		}
		target, err := os.Readlink(next)
		links++
		if err != nil || links > dirs.MaxLinks {
			return "", errors.New("its symlinks cannot be followed")
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}
