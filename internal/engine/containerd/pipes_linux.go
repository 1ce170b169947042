package containerd

import (
	"cmp"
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
	p := &pipes{dir: dir}
	names := p.Config()
	var stdinErr, stdoutErr, stderrErr error
	// Opened for writing alone, stdin would have to wait for its reader.
	p.stdin, stdinErr = makePipe(names.Stdin, os.O_RDWR)
	p.stdout, stdoutErr = makePipe(names.Stdout, os.O_RDONLY)
	p.stderr, stderrErr = makePipe(names.Stderr, os.O_RDONLY)
	if err := cmp.Or(stdinErr, stdoutErr, stderrErr); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// makePipe creates a named pipe, and opens it without waiting for its other end.
func makePipe(name string, mode int) (*os.File, error) {
	if err := unix.Mkfifo(name, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(name, mode|unix.O_NONBLOCK, 0)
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
