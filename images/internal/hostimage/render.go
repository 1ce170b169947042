package hostimage

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/images/internal/cachefile"
	"github.com/sandbox/sandbox/internal/engine"
)

func (v *view) mounts(ctx context.Context) ([]engine.Mount, error) {
	var mounts []engine.Mount
	for _, path := range slices.Sorted(maps.Keys(v.nodes)) {
		switch v.nodes[path].kind {
		case shown:
			mounts = append(mounts, engine.Mount{Source: v.real(path), Target: path})
		case masked:
			source, err := v.maskFor(ctx, path)
			if err != nil {
				return nil, fmt.Errorf("mask %s: %w", path, err)
			}
			mounts = append(mounts, engine.Mount{Source: source, Target: path})
		}
	}
	return mounts, nil
}

// beneath returns, in order, the paths that have no other node between them and folder.
func (v *view) beneath(folder string) []string {
	var paths []string
	for path := range v.nodes {
		if over, _ := v.above(path); over == folder && path != folder {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// maskFor returns a file or folder in the cache that holds only the mount points and links beneath path. It is
// named by that content, so it never changes under a running container.
func (v *view) maskFor(ctx context.Context, path string) (string, error) {
	content := map[string]node{".": {folder: v.nodes[path].folder}}
	for _, inner := range v.beneath(path) {
		content[strings.TrimPrefix(inner, path+"/")] = v.nodes[inner]
	}
	names := slices.Sorted(maps.Keys(content))
	sum := sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%q %t %q\n", name, content[name].folder, content[name].target)
	}
	source := filepath.Join(v.Dirs.Cache, "masks", fmt.Sprintf("%.12x", sum.Sum(nil)))
	valid := func(info os.FileInfo) bool { return info.IsDir() == content["."].folder }
	return v.real(source), cachefile.Ensure(ctx, v.real(source), valid, func(scratch string) error {
		for _, name := range names {
			if err := content[name].create(filepath.Join(scratch, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n node) create(path string) error {
	if n.folder {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if n.kind == link {
		return os.Symlink(n.target, path)
	}
	return os.WriteFile(path, nil, 0o444)
}

// skeleton holds the links that lie in no mount. The engine adds the mount points itself.
func (v *view) skeleton() ([]byte, error) {
	const nsswitch = "passwd: files\ngroup: files\nhosts: files dns\n"
	headers := map[string]tar.Header{
		"etc/nsswitch.conf": {Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(nsswitch))},
		"tmp/":              {Typeflag: tar.TypeDir, Mode: 0o1777},
	}
	for _, path := range v.beneath("/") {
		if n := v.nodes[path]; n.kind == link {
			headers[path[1:]] = tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: n.target}
		}
	}
	// Each entry needs the folders above it.
	for _, name := range slices.Collect(maps.Keys(headers)) {
		for dir := filepath.Dir(filepath.Clean(name)); dir != "."; dir = filepath.Dir(dir) {
			headers[dir+"/"] = tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.Name = name
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		// There is only this one file.
		if _, err := io.WriteString(w, nsswitch); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
