package batch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// stdinName is the FILE that stands for stdin.
const stdinName = "-"

// source is the content of a batch file, and where it came from.
type source struct {
	// name is as the user gave it.
	name string
	// path is absolute. Relative paths start at its folder, and the sessions record it, so that a later run of the same
	// file can take their names over. A pipe has no path worth that, so it counts as the file "-" in the current folder.
	path string
	data []byte
}

// readSource reads a regular file, a pipe or stdin.
func readSource(ctx context.Context, name string, stdin io.Reader) (src source, err error) {
	path := stdinName
	switch {
	case name == stdinName || name == "/dev/stdin":
		src.data, err = readStream(ctx, name, func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
	case isPipe(name):
		src.data, err = readStream(ctx, name, func() (io.ReadCloser, error) { return os.Open(name) })
	default:
		path = name
		src.data, err = textfile.Read(name)
	}
	if ctx.Err() != nil {
		return source{}, ctx.Err()
	}
	if err != nil {
		return source{}, fault.New(fault.Usage, err, formatHint)
	}
	src.name = name
	src.path, err = filepath.Abs(path)
	return src, err
}

func isPipe(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// readStream reads a stream to its end, with the size limit of a file. Opening or reading a pipe cannot be cancelled, so
// if ctx ends first, that is left to end with the process.
func readStream(ctx context.Context, name string, open func() (io.ReadCloser, error)) ([]byte, error) {
	var data bytes.Buffer
	read := func() error {
		stream, err := open()
		if err != nil {
			return err
		}
		defer stream.Close()
		_, err = io.Copy(&bounded.Writer{W: &data, Limit: textfile.MaxSize}, stream)
		return err
	}
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if errors.Is(err, bounded.ErrTooLarge) {
			return nil, fmt.Errorf("read %s: larger than %d MiB", name, textfile.MaxSize>>20)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, fault.WithoutPath(err))
		}
		return data.Bytes(), nil
	}
}
