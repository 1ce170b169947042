//go:build linux

package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// source is a regular file that is open for reading.
type source struct {
	*os.File
	name string // as results show it
	size int64
	// head is the start of the file, which tells its type.
	head []byte
	// content is what is read as text: the file, unless it is a notebook.
	content  io.ReaderAt
	encoding plain.Encoding
	// notUTF8 says that some of the text that was shown was not UTF-8.
	notUTF8 bool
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
	return &source{File: f, content: f, name: t.show(resolved), size: info.Size(), head: head[:n]}, nil
}

func (s *source) reader() io.Reader { return s.encoding.NewReader(s.content, s.head) }

// show returns text as valid UTF-8, and notes if it was not.
func (s *source) show(text []byte) string {
	s.notUTF8 = s.notUTF8 || !utf8.Valid(text)
	return plain.String(text)
}

// encodingAdvice follows the news that a file is not UTF-8.
const encodingAdvice = `give its encoding as the argument encoding, such as "cp1252", "cp1251", "gbk", "shift_jis", or "utf-8" if only a few bytes are stray`

// encodingNote is empty unless the text that was shown may have the wrong letters.
func (s *source) encodingNote() string {
	if !s.notUTF8 {
		return ""
	}
	return fmt.Sprintf("\n[%s is not UTF-8, so letters beyond ASCII may be wrong here. For read_file, replace and grep_search, %s.]", s.name, encodingAdvice)
}

func (s *source) lines() *plain.Lines { return plain.NewLines(s.reader()) }

// text returns the file's text, or its first limit bytes and false.
func (s *source) text(limit int) (text string, whole bool, err error) {
	data, err := io.ReadAll(io.LimitReader(s.reader(), int64(limit)+1))
	if err != nil {
		return "", false, fmt.Errorf("reading %s: %w", s.name, err)
	}
	if len(data) > limit {
		return s.show(plain.WholeRunes(data[:limit])), false, nil
	}
	return s.show(data), true, nil
}
