// Package plain turns the bytes of text files into UTF-8 and back without losing any. It runs in the guest, on files
// that may hold anything. A file's encoding is what its byte order mark says, else what the caller names, else
// UTF-8.
package plain

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// HeadSize is how much of a file decides whether it is binary. Git looks as far.
const HeadSize = 8000

// ErrNotUTF8 means that nothing names the encoding of a file, and it is not UTF-8.
var ErrNotUTF8 = errors.New("it is not UTF-8")

// Encoding is how a file stores its text. The zero value is UTF-8 that nobody has named.
type Encoding struct {
	name string
	// mark is the byte order mark that the file starts with, if it does.
	mark string
	// codec is nil for UTF-8, whose bytes stay as they are.
	codec encoding.Encoding
}

// namedUTF8 is UTF-8 by name, so stray bytes are no error.
func namedUTF8() Encoding { return Encoding{name: "utf-8"} }

// latin1 has a letter for each byte, so it takes any file through an edit.
func latin1() Encoding { return Encoding{name: "Latin-1", codec: charmap.ISO8859_1} }

// Spellings returns the two ways in which [String] takes letters beyond ASCII, UTF-8 and a byte each, with the one
// that is commoner in text first.
func Spellings(text []byte) []Encoding {
	sequences, strays := 0, 0
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size > 1 {
			sequences++
		} else if r == utf8.RuneError {
			strays++
		}
		text = text[size:]
	}
	if strays > sequences {
		return []Encoding{latin1(), namedUTF8()}
	}
	return []Encoding{namedUTF8(), latin1()}
}

// Name is the encoding's name for a message.
func (e Encoding) Name() string { return e.name }

// Lookup returns the encoding of a WHATWG label, or the zero value for none.
func Lookup(label string) (Encoding, error) {
	if label == "" {
		return Encoding{}, nil
	}
	codec, err := htmlindex.Get(label)
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, fmt.Errorf("there is no encoding %.40q; give a WHATWG label, such as utf-8, gbk, shift_jis, euc-kr, cp1251 or cp1252", label)
	}
	name, err := htmlindex.Name(codec)
	if codec == unicode.UTF8 {
		codec = nil
	}
	return Encoding{name: name, codec: codec}, err
}

// of returns the encoding of a file that starts with head, whose byte order mark overrides e.
func (e Encoding) of(head []byte) Encoding {
	switch start := string(head[:min(len(head), 3)]); {
	case start == "\xef\xbb\xbf":
		return Encoding{name: "utf-8", mark: start}
	case strings.HasPrefix(start, "\xff\xfe"):
		return Encoding{name: "utf-16le", mark: start[:2], codec: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	case strings.HasPrefix(start, "\xfe\xff"):
		return Encoding{name: "utf-16be", mark: start[:2], codec: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	}
	return e
}

// Converts reports whether the text of a file that starts with head differs from its bytes.
func (e Encoding) Converts(head []byte) bool { return e.codec != nil || HasMark(head) }

// HasMark reports whether a file that starts with head has a byte order mark.
func HasMark(head []byte) bool { return Encoding{}.of(head).mark != "" }

// IsBinary reports whether a file that starts with head, and whose encoding nobody has named, is not text.
func IsBinary(head []byte) bool { return Encoding{}.IsBinary(head) }

// IsBinary reports whether a file that starts with head is not text.
func (e Encoding) IsBinary(head []byte) bool {
	head = head[:min(len(head), HeadSize)]
	if !strings.HasPrefix(e.of(head).name, "utf-16") {
		return bytes.IndexByte(head, 0) >= 0
	}
	for i := 0; i+1 < len(head); i += 2 {
		if head[i]|head[i+1] == 0 {
			return true
		}
	}
	return false
}

// NewReader reads the text of the file that starts with head. What it yields goes through [String] before it is shown.
func (e Encoding) NewReader(file io.ReaderAt, head []byte) io.Reader {
	e = e.of(head)
	r := io.NewSectionReader(file, int64(len(e.mark)), 1<<62)
	if e.codec == nil {
		return r
	}
	return e.codec.NewDecoder().Reader(r)
}

// String returns text as valid UTF-8. A byte that is not UTF-8 stands as the character of its number, as it does in
// a search, so none is lost. Whoever shows the text says that it is not UTF-8.
func String(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0])
		}
		b.WriteRune(r)
		text = text[size:]
	}
	return b.String()
}

// Decode returns a whole file's text, and the encoding that turns it back into the same bytes. Stray bytes in a file
// that is said to be UTF-8 stay as they are.
func (e Encoding) Decode(data []byte) (string, Encoding, error) {
	e = e.of(data)
	body := data[len(e.mark):]
	if e.name == "" && !utf8.Valid(body) {
		return "", e, ErrNotUTF8
	}
	if e.codec == nil {
		return string(body), e, nil
	}
	text, _ := e.codec.NewDecoder().String(string(body)) // damage is replaced, and shows in the comparison below
	if back, err := e.Encode(text); err != nil || !bytes.Equal(back, data) {
		return "", e, fmt.Errorf("it is damaged, or its encoding is not %s", e.name)
	}
	return text, e, nil
}

// Encode returns the bytes of a file that holds text.
func (e Encoding) Encode(text string) ([]byte, error) {
	body, err := cmp.Or(e.codec, encoding.Nop).NewEncoder().String(text)
	if err != nil {
		return nil, fmt.Errorf("its encoding, %s, cannot hold every character of the new text", e.name)
	}
	return []byte(e.mark + body), nil
}
