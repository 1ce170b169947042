//go:build linux

package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/walk"
)

const maxEntries = 2000

func (t *Tools) list(ctx context.Context, a tools.ListDirectory) (string, error) {
	dir, err := t.folder(a.Path)
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return "", t.explain(dir, err)
	}
	defer f.Close()
	if walk.OnKernelFS(int(f.Fd())) {
		return "", kernelFileError(a.Path)
	}

	// These go before the paths in the keys, so that folders are sorted first.
	const folders, others = "1", "2"
	names := shortlist[string]{limit: maxEntries}
	// A hidden path is absent or masked, by the workspace's mode. It is listed alike in both.
	for hidden := range t.hidden {
		if path.Dir(hidden) == dir {
			names.add(others+hidden, 1, hidden)
		}
	}
	for {
		entries, err := f.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return "", t.explain(dir, err)
		}
		for _, e := range entries {
			switch p := path.Join(dir, e.Name()); {
			case t.hidden[p]:
			case e.IsDir():
				names.add(folders+p, 1, p)
			default:
				names.add(others+p, 1, p)
			}
		}
	}

	var b strings.Builder
	shown := 0
	for _, item := range names.sorted() {
		if b.Len() < maxText {
			b.WriteString(oneLine(path.Base(item.value)) + t.describe(item.value) + "\n")
			shown++
		}
	}
	switch total := int(names.total.Load()); {
	case total == 0:
		return fmt.Sprintf("[%s is empty.]", t.show(dir)), nil
	case total > shown:
		fmt.Fprintf(&b, "\n[These are the first %d of %d entries; use glob to pick among them.]", shown, total)
	}
	return b.String(), nil
}

// describe returns what follows a name in a listing.
func (t *Tools) describe(p string) string {
	if t.hidden[p] {
		return " (hidden by the sandbox's profile)"
	}
	info, err := os.Lstat(p)
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return "/"
	case info.Mode().IsRegular():
		return " (" + sizeText(info.Size()) + ")"
	}
	if target, err := os.Readlink(p); err == nil {
		return " -> " + oneLine(target)
	}
	return " (" + specialKind(info.Mode()) + ")"
}

// folder resolves a path that has to be a folder.
func (t *Tools) folder(name string) (string, error) {
	dir, info, err := t.stat(name)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder; read_file reads a file", t.show(dir))
	}
	return dir, err
}
