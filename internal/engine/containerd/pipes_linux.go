package containerd

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/containerd/containerd/v2/pkg/cio"
	"golang.org/x/sys/unix"
)

// pipes are our ends of a container's stdio. Unlike the client's own, they are plain files with no copying between.
type pipes struct {
	dir                   string
	stdin, stdout, stderr *os.File
}

func openPipes(parent string) (*pipes, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "pipes-")
	if err != nil {
		return nil, err
	}
	open := func(name string, mode int) (file *os.File) {
		if err == nil {
			err = unix.Mkfifo(name, 0o600)
		}
		if err == nil {
			file, err = os.OpenFile(name, mode|unix.O_NONBLOCK, 0)
		}
		return file
	}
	p := &pipes{dir: dir}
	names := p.Config()
	// Opened for writing alone, stdin would have to wait for its reader.
	p.stdin, p.stdout, p.stderr = open(names.Stdin, os.O_RDWR), open(names.Stdout, os.O_RDONLY), open(names.Stderr, os.O_RDONLY)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *pipes) Config() cio.Config {
	return cio.Config{Stdin: filepath.Join(p.dir, "stdin"), Stdout: filepath.Join(p.dir, "stdout"), Stderr: filepath.Join(p.dir, "stderr")}
}

func (*pipes) Cancel() {}
func (*pipes) Wait()   {}

// unlink takes the names away, so that a crash leaves nothing on disk.
func (p *pipes) unlink() error { return os.RemoveAll(p.dir) }

func (p *pipes) Close() error {
	for _, file := range []*os.File{p.stdin, p.stdout, p.stderr} {
		_ = file.Close() // It may be nil or closed.
	}
	return p.unlink()
}
