//go:build linux

package files

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// source is a regular file that is open for reading.
type source struct {
	*os.File
	name string // as results show it
	size int64
	head []byte
}

func (t *Tools) openSource(name string) (*source, error) {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	f, info, err := t.open(resolved, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	head := make([]byte, min(info.Size(), plain.HeadSize))
	n, err := f.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		f.Close()
		return nil, t.explain(resolved, err)
	}
	return &source{File: f, name: t.show(resolved), size: info.Size(), head: head[:n]}, nil
}

func (s *source) lines() *plain.Lines { return plain.NewLines(plain.NewReader(s, s.head)) }

// text returns the file's text, or its first limit bytes and false.
func (s *source) text(limit int) (text string, whole bool, err error) {
	data, err := io.ReadAll(io.LimitReader(plain.NewReader(s, s.head), int64(limit)+1))
	if err != nil {
		return "", false, fmt.Errorf("reading %s: %w", s.name, err)
	}
	if len(data) > limit {
		return plain.String(plain.WholeRunes(data[:limit])), false, nil
	}
	return plain.String(data), true, nil
}
