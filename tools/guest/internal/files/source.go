//go:build linux

package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/tools"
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

// mediaType returns the file's type if every model accepts it as inline data, and otherwise "". The content decides:
// a wrong type would fail every later request of the session.
func (s *source) mediaType() string {
	starts := func(at int, magic string) bool {
		return len(s.head) > at && bytes.HasPrefix(s.head[at:], []byte(magic))
	}
	switch {
	case starts(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case starts(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case starts(0, "RIFF") && starts(8, "WEBP"):
		return "image/webp"
	case starts(0, "%PDF-"):
		return "application/pdf"
	}
	return ""
}

func (s *source) media() (tools.Media, error) {
	if s.size > maxMediaFile {
		return tools.Media{}, fmt.Errorf("%s is %s, and an image or PDF can be at most %s; make a smaller copy in /tmp and read that",
			s.name, sizeText(s.size), sizeText(maxMediaFile))
	}
	data := make([]byte, s.size)
	if _, err := s.ReadAt(data, 0); err != nil {
		return tools.Media{}, fmt.Errorf("reading %s: %w", s.name, err)
	}
	return tools.Media{MIMEType: s.mediaType(), Data: data}, nil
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
