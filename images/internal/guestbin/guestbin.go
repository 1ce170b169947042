// Package guestbin puts the guest program in our cache folder, on the host, for an engine to mount. It copies the
// one that was embedded at build time, or else compiles the embedded sources. It distrusts the workspace, and lets
// nothing there influence the compiler. It trusts the cache and the user's Go installation.
package guestbin

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/images/internal/cachefile"
)

// keepFor is how long the guests of other versions stay in the cache.
const keepFor = 30 * 24 * time.Hour

// Request says which guest is wanted.
type Request struct {
	Cache string
	// Arch is as GOARCH spells it.
	Arch string
	// Hostile lists the folders whose content a repository or a container controls.
	Hostile  []string
	Progress io.Writer
}

// Path returns where the guest is, after putting it there if need be.
func Path(ctx context.Context, r Request, sources fs.FS) (string, error) {
	if binary, err := prebuilt("guest-linux-" + r.Arch); err == nil {
		defer binary.Close()
		return r.extract(ctx, binary)
	}
	return r.compile(ctx, sources)
}

// embeddedFile is what embed.FS opens.
type embeddedFile interface {
	fs.File
	io.ReaderAt
}

func (r Request) extract(ctx context.Context, binary embeddedFile) (string, error) {
	info, err := binary.Stat()
	if err != nil {
		return "", err
	}
	id, err := buildID(binary)
	if err != nil {
		return "", fmt.Errorf("read the embedded guest: %w", err)
	}
	return r.install(ctx, sha256.Sum256(id), info.Size(), func(scratch string) error {
		f, err := os.OpenFile(scratch, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700)
		if err != nil {
			return err
		}
		defer f.Close()
		if _, err := io.Copy(f, binary); err != nil {
			return err
		}
		return f.Close()
	})
}

// buildID returns the note in which Go's linker has left a hash of the whole program.
func buildID(binary io.ReaderAt) ([]byte, error) {
	program, err := elf.NewFile(binary)
	if err != nil {
		return nil, err
	}
	note := program.Section(".note.go.buildid")
	if note == nil {
		return nil, errors.New("it has no build id")
	}
	return note.Data()
}

// install returns the cached guest that key names, which write makes if it is missing or damaged. A size of zero is any.
func (r Request) install(ctx context.Context, key [sha256.Size]byte, size int64, write func(scratch string) error) (string, error) {
	path := filepath.Join(r.Cache, "guest", fmt.Sprintf("%s-%.12x", r.Arch, key))
	valid := func(info os.FileInfo) bool {
		return info.Mode() == 0o555 && info.Size() > 0 && (size == 0 || info.Size() == size)
	}
	return path, cachefile.Ensure(ctx, path, valid, func(scratch string) error {
		removeOld(filepath.Dir(path), path)
		if err := write(scratch); err != nil {
			return fmt.Errorf("prepare the guest program: %w", err)
		}
		return os.Chmod(scratch, 0o555)
	})
}

// removeOld deletes the guests of other versions that are older than keepFor. Failures do not matter, and a version that
// is still in use makes its guest again.
func removeOld(folder, current string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if path == current+".lock" {
			continue // We hold it.
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
			_ = os.RemoveAll(path)
		}
	}
}
