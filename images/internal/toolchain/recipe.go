// Package toolchain reads a project's description of its own image, and packs the context of its build. It runs on
// the host and distrusts every file of the workspace: it follows no symlink, and reads no hidden file. It decides
// nothing about trust, and does not judge what a Dockerfile runs.
package toolchain

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// maxRecipeSize bounds a Dockerfile, a devcontainer.json and a .dockerignore.
const maxRecipeSize = 256 << 10

// ErrNone says that a project describes no image.
var ErrNone = errors.New("the project has no .sandbox/Dockerfile and no devcontainer.json")

// Project is a workspace. The other paths of this package are relative to Root.
type Project struct {
	Root string
	// Hidden reports whether a file or folder is kept from the sandbox.
	Hidden func(path string) bool
}

// File is a file as it was read, once.
type File struct {
	Path    string
	Content []byte
}

// Recipe is either an image to pull or a build.
type Recipe struct {
	// Files holds the description that was found and, last, the Dockerfile of a build.
	Files []File
	Image string
	// Context, Args and Target belong to a build.
	Context string
	Args    map[string]string
	Target  string
	// Skipped names the keys of devcontainer.json that are not honoured.
	Skipped []string
}

// Find reads the first description that the project has.
func (p Project) Find() (Recipe, error) {
	for _, name := range []string{".sandbox/Dockerfile", ".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if _, err := os.Lstat(filepath.Join(p.Root, name)); err == nil {
			return p.Read(name)
		}
	}
	return Recipe{}, ErrNone
}

// Read reads a devcontainer.json, or a Dockerfile whose context is the whole project.
func (p Project) Read(name string) (Recipe, error) {
	file, err := p.read(name)
	if err != nil {
		return Recipe{}, err
	}
	if path.Ext(name) != ".json" {
		return Recipe{Files: []File{file}, Context: "."}, nil
	}
	recipe, err := p.devcontainer(file)
	if err != nil {
		return Recipe{}, fmt.Errorf("%s: %w", name, err)
	}
	return recipe, nil
}

// Name is the path of the description.
func (r Recipe) Name() string { return r.Files[0].Path }

// Dockerfile returns the text that a build runs.
func (r Recipe) Dockerfile() []byte { return r.Files[len(r.Files)-1].Content }

// Digest stands for the recipe's files, and so for all its fields.
func (r Recipe) Digest() string {
	sum := sha256.New()
	for _, file := range r.Files {
		fmt.Fprintf(sum, "%q %q\n", file.Path, file.Content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (p Project) read(name string) (File, error) {
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return File{}, err
	}
	defer root.Close()
	info, err := p.check(root, name)
	if err != nil {
		return File{}, err
	}
	f, err := open(root, name, info)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxRecipeSize+1))
	if len(content) > maxRecipeSize {
		return File{}, fmt.Errorf("%s is larger than %d KiB", name, maxRecipeSize>>10)
	}
	return File{Path: name, Content: content}, err
}

// check describes name, unless it or a folder over it is outside the workspace, hidden or a symlink.
func (p Project) check(root *os.Root, name string) (info fs.FileInfo, err error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s lies outside the workspace", name)
	}
	at := ""
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		if info, err = root.Lstat(at); err != nil {
			return nil, err
		}
		if info.Mode().Type() == fs.ModeSymlink {
			return nil, fmt.Errorf("%s is a symlink, which is not followed", at)
		}
		if p.withheld(at) {
			return nil, fmt.Errorf("%s is hidden from the sandbox", at)
		}
	}
	return info, nil
}

// withheld also covers git's folders, which hold credentials and whatever secret was once committed.
func (p Project) withheld(name string) bool {
	return name != "." && (strings.EqualFold(path.Base(name), ".git") || p.Hidden(name))
}

// open opens the regular file that info describes, and not what may have taken its place.
func open(root *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if now, err := f.Stat(); err != nil || !os.SameFile(info, now) {
		f.Close()
		return nil, fmt.Errorf("%s changed while it was read", name)
	}
	return f, nil
}
