package hostimage

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// maxReopened bounds the entries of a folder that is mounted piece by piece, since each piece costs a mount.
const maxReopened = 200

type kind int

const (
	shown   kind = iota + 1 // the machine's file or folder
	masked                  // an empty one in its place
	link                    // a symlink, as on the machine
	omitted                 // a mount of the machine's, which a bind leaves out
	taken                   // the workspace or a mount of the user's, which somebody else mounts
)

type node struct {
	kind   kind
	folder bool
	target string // of a link
}

// view is the container's file tree: each path stands for all beneath it, up to the next path that has a node.
type view struct {
	Machine
	nodes map[string]node
}

func newView(m Machine) *view {
	v := &view{Machine: m, nodes: map[string]node{m.Workspace: {kind: taken, folder: true}}}
	for _, mount := range m.Mounts {
		info, err := os.Stat(m.real(mount.Source))
		target := mount.Target
		// The engine follows the image's links, such as /bin to /usr/bin.
		if resolved := m.spell(dirs.Resolve(m.real(target))); inSystem(target) && inSystem(resolved) {
			target = resolved
		}
		v.nodes[target] = node{kind: taken, folder: err != nil || info.IsDir()}
	}
	for _, path := range m.mountPoints() {
		_, decided := v.nodes[path]
		isSubmount := inSystem(path) && !slices.Contains(systemFolders(), path)
		if isSubmount && !decided && !v.isTaken(path) {
			info, err := m.lstat(path)
			v.nodes[path] = node{kind: omitted, folder: err != nil || info.IsDir()}
		}
	}
	return v
}

// above returns the nearest node over path, or a zero node for the image itself.
func (v *view) above(path string) (string, node) {
	for path != "/" {
		path = filepath.Dir(path)
		if n, ok := v.nodes[path]; ok {
			return path, n
		}
	}
	return "/", node{}
}

// isTaken reports whether path lies in the workspace or in a mount of the user's.
func (v *view) isTaken(path string) bool {
	for v.nodes[path].kind != taken {
		if path == "/" {
			return false
		}
		path = filepath.Dir(path)
	}
	return true
}

// direct describes a path that is not taken, and has no link among the folders above it. The engine would follow such a
// link, in the source and in the target.
func (v *view) direct(path string) (fs.FileInfo, bool) {
	parent, ok := v.resolve(filepath.Dir(path))
	if !ok || parent != filepath.Dir(path) || v.isTaken(path) {
		return nil, false
	}
	info, err := v.lstat(path)
	return info, err == nil
}

// show adds path as the machine has it, and reports whether that takes a mount.
func (v *view) show(path string) bool {
	info, ok := v.direct(path)
	if _, decided := v.nodes[path]; !ok || decided {
		return false
	}
	if target, err := os.Readlink(v.real(path)); err == nil {
		v.nodes[path] = node{kind: link, target: target}
		return false
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	v.nodes[path] = node{kind: shown, folder: info.IsDir()}
	return true
}

// mask hides path, or what it links to, if that would show.
func (v *view) mask(path string) {
	path, ok := v.resolve(path)
	if !ok {
		return
	}
	own, decided := v.nodes[path]
	if !decided {
		_, own = v.above(path)
	}
	if info, ok := v.direct(path); ok && own.kind == shown {
		v.nodes[path] = node{kind: masked, folder: info.IsDir()}
	}
}

// maskPrivate masks, under root, what not everybody may read and what holds a private key.
func (v *view) maskPrivate(root string) {
	// The function never fails: what cannot be checked is masked.
	_ = filepath.WalkDir(v.real(root), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Type() == fs.ModeSymlink || isPublic(path, entry)) {
			return nil
		}
		v.mask(v.spell(path))
		if entry != nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

func isPublic(path string, entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil || info.Mode().Perm()&0o004 == 0 {
		return false
	}
	if !info.Mode().IsRegular() {
		return info.IsDir()
	}
	content, err := os.ReadFile(path)
	return err == nil && !bytes.Contains(content, []byte("PRIVATE KEY-----"))
}

// makeRoom sees to it that every mount of the user's has a mount point, which no engine can create in a read-only
// folder. A mask is a folder of ours, so it can hold any.
func (v *view) makeRoom() error {
	for _, path := range slices.Sorted(maps.Keys(v.nodes)) {
		if v.nodes[path].kind != taken {
			continue
		}
		over, n := v.above(path)
		switch n.kind {
		case omitted:
			v.nodes[over] = node{kind: masked, folder: n.folder}
		case shown:
			if v.exists(path) {
				continue
			}
			if err := v.reopen(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// reopen masks the nearest folder over path that exists, and shows each of its entries again.
func (v *view) reopen(path string) error {
	folder := filepath.Dir(path)
	for folder != "/" && !v.exists(folder) {
		folder = filepath.Dir(folder)
	}
	entries, err := os.ReadDir(v.real(folder))
	if err == nil && len(entries) > maxReopened {
		err = fmt.Errorf("%s is read-only and has more than %d entries", folder, maxReopened)
	}
	if err != nil {
		return fault.New(fault.Usage, fmt.Errorf("mount at %s in the image host: %w", path, err),
			"Mount it somewhere else, such as under /opt or /usr/local/bin.")
	}
	for _, entry := range entries {
		v.show(filepath.Join(folder, entry.Name()))
	}
	v.nodes[folder] = node{kind: masked, folder: true}
	return nil
}
