package casefs

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	fusefs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// Mount shows the folder backing at point until the test ends. It takes root. The test's own process serves it, and so
// must not start a program whose working folder lies in it: the two would wait for each other.
func Mount(t testing.TB, backing, point string) {
	t.Helper()
	machine.NeedRoot(t, "a file system that ignores case")
	root, err := fusefs.NewLoopbackRoot(backing)
	must.Succeed(t, err)
	f := &folding{RawFileSystem: fusefs.NewNodeFS(root, &fusefs.Options{})}
	err = filepath.WalkDir(backing, func(path string, _ fs.DirEntry, err error) error {
		f.add(filepath.Base(path))
		return err
	})
	must.Succeed(t, err)
	server, err := fuse.NewServer(f, point, &fuse.MountOptions{AllowOther: true, DirectMountStrict: true})
	if err != nil {
		t.Fatalf("mount a FUSE file system, which takes root and /dev/fuse: %v", err)
	}
	go server.Serve()
	t.Cleanup(func() {
		// Detached, since an engine may still be taking a container down.
		if err := unix.Unmount(point, unix.MNT_DETACH); err != nil {
			t.Errorf("unmount %s: %v", point, err)
		}
	})
	must.Succeed(t, server.WaitMount())
}

// folding gives each name the spelling with which it was first made, in whichever folder.
type folding struct {
	fuse.RawFileSystem
	spellings sync.Map
}

func (f *folding) add(name string) string {
	f.spellings.LoadOrStore(strings.ToLower(name), name)
	return f.find(name)
}

func (f *folding) find(name string) string {
	stored, _ := f.spellings.Load(strings.ToLower(name))
	if spelling, known := stored.(string); known {
		return spelling
	}
	return name
}

func (f *folding) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return f.RawFileSystem.Lookup(cancel, in, f.find(name), out)
}

func (f *folding) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return f.RawFileSystem.Create(cancel, in, f.add(name), out)
}

func (f *folding) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.RawFileSystem.Mkdir(cancel, in, f.add(name), out)
}

func (f *folding) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	return f.RawFileSystem.Rename(cancel, in, f.find(from), f.add(to))
}

func (f *folding) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.RawFileSystem.Unlink(cancel, in, f.find(name))
}

func (f *folding) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.RawFileSystem.Rmdir(cancel, in, f.find(name))
}
