package toolchain

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

// DockerfileName is the Dockerfile's path in a packed context.
const DockerfileName = ".sandbox.Dockerfile"

// The bounds of a context.
const (
	maxContextBytes   = 1 << 30
	maxContextEntries = 100_000
)

// Packed describes a context.
type Packed struct {
	// Digest stands for the recipe and all that it copies. Owners and times do not count.
	Digest string
	// LeftOut names what the Dockerfile asks for and does not get.
	LeftOut []string
}

// packer writes one context. folder is the context's top, relative to the project.
type packer struct {
	Project
	root    *os.Root
	folder  string
	sources sources
	ignore  *patternmatcher.PatternMatcher
	archive *tar.Writer

	leftOut []string
	bytes   int64
	entries int
}

// Pack writes the context of a build to w, as a tar archive.
func (p Project) Pack(ctx context.Context, recipe Recipe, w io.Writer) (Packed, error) {
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return Packed{}, err
	}
	defer root.Close()
	sum := sha256.New()
	sum.Write([]byte(recipe.Digest()))
	pk := &packer{
		Project: p, root: root, folder: recipe.Context,
		sources: copied(recipe.Dockerfile()),
		archive: tar.NewWriter(io.MultiWriter(w, sum)),
	}
	if err := pk.pack(ctx, recipe.Dockerfile()); err != nil {
		return Packed{}, fmt.Errorf("pack the build context of %s: %w", recipe.Name(), err)
	}
	return Packed{Digest: fmt.Sprintf("%x", sum.Sum(nil)), LeftOut: pk.leftOut}, nil
}

func (pk *packer) pack(ctx context.Context, dockerfile []byte) (err error) {
	if len(pk.sources) > 0 {
		if pk.Project, err = pk.withAliases(ctx); err != nil {
			return err
		}
	}
	if _, err := pk.check(pk.root, pk.folder); err != nil {
		return err
	}
	if err := pk.readIgnore(); err != nil {
		return err
	}
	pk.followSources()
	if err := pk.archive.WriteHeader(&tar.Header{Name: DockerfileName, Mode: 0o644, Size: int64(len(dockerfile))}); err != nil {
		return err
	}
	if _, err := pk.archive.Write(dockerfile); err != nil {
		return err
	}
	err = fs.WalkDir(pk.root.FS(), pk.folder, func(name string, entry fs.DirEntry, err error) error {
		err = errors.Join(err, ctx.Err())
		if err != nil || name == pk.folder {
			return err
		}
		descend, err := pk.packEntry(name)
		if err == nil && !descend && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	return errors.Join(err, pk.archive.Close())
}

func (pk *packer) readIgnore() error {
	file, err := pk.read(path.Join(pk.folder, ".dockerignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(file.Content))
	if err == nil {
		pk.ignore, err = patternmatcher.New(patterns)
	}
	if err != nil {
		return fmt.Errorf(".dockerignore: %w", err)
	}
	return nil
}

// followSources adds what a source links to within the context, since COPY follows such a link.
func (pk *packer) followSources() {
	base := filepath.Join(pk.Root, pk.folder)
	for _, source := range pk.sources {
		name := path.Join(source...)
		resolved, err := filepath.EvalSymlinks(filepath.Join(base, name))
		if err != nil {
			continue
		}
		inner, inContext := strings.CutPrefix(resolved, base+"/")
		if inContext && inner != name {
			pk.sources = append(pk.sources, strings.Split(inner, "/"))
		}
	}
}

// packEntry packs one entry if it belongs in the context, and reports whether what lies beneath it may.
func (pk *packer) packEntry(name string) (descend bool, err error) {
	inner := strings.TrimPrefix(name, pk.folder+"/")
	// The project must not replace the Dockerfile that was approved.
	if !pk.sources.reach(inner) || strings.EqualFold(inner, DockerfileName) {
		return false, nil
	}
	pk.entries++
	if pk.entries > maxContextEntries {
		return false, fmt.Errorf("it has more than %d files; narrow it with a .dockerignore", maxContextEntries)
	}
	ignored, err := pk.ignore.MatchesOrParentMatches(inner)
	if err != nil {
		return false, fmt.Errorf(".dockerignore: %w", err)
	}
	if ignored {
		// A pattern with ! may bring back something beneath it.
		return pk.ignore.Exclusions() && !pk.withheld(name), nil
	}
	info, err := pk.root.Lstat(name)
	if err != nil {
		return false, err
	}
	header := &tar.Header{Name: inner, Mode: int64(info.Mode().Perm())}
	switch {
	case pk.withheld(name):
		// It is left out, as is all that no case returns for.
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		return true, pk.archive.WriteHeader(header)
	case info.Mode().IsRegular():
		return false, pk.addFile(name, info, header)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := pk.root.Readlink(name)
		if err == nil && !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(inner), target)) {
			header.Typeflag, header.Linkname = tar.TypeSymlink, target
			return false, pk.archive.WriteHeader(header)
		}
	}
	pk.leftOut = append(pk.leftOut, name)
	return false, nil
}

func (pk *packer) addFile(name string, info fs.FileInfo, header *tar.Header) error {
	pk.bytes += info.Size()
	if pk.bytes > maxContextBytes {
		return fmt.Errorf("it is larger than %d GiB; narrow it with a .dockerignore", maxContextBytes>>30)
	}
	f, err := open(pk.root, name, info)
	if err != nil {
		return err
	}
	defer f.Close()
	header.Size = info.Size()
	if err := pk.archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(pk.archive, f, header.Size); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}
