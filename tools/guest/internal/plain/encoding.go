// Package plain turns the bytes of text files into UTF-8 and back without losing any. It runs in the guest, on files
// that may hold anything. It knows byte order marks and UTF-8; every other 8-bit encoding is read as Latin-1, which
// keeps its bytes through an edit but may show the wrong letters.
package plain

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// HeadSize is how much of a file decides whether it is binary. Git looks as far.
const HeadSize = 8000

// Encoding is how a file stores its text.
type Encoding int

// The encodings. Those after Latin1 start with a byte order mark.
const (
	UTF8 Encoding = iota
	Latin1
	markedUTF8
	utf16LE
	utf16BE
)

func (e Encoding) mark() string {
	return [...]string{markedUTF8: "\xef\xbb\xbf", utf16LE: "\xff\xfe", utf16BE: "\xfe\xff"}[e]
}

// wide returns the codec of a UTF-16 encoding, or nil.
func (e Encoding) wide() encoding.Encoding {
	switch e {
	case utf16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case utf16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// marked returns the encoding that head's byte order mark names, or UTF8 if it has none.
func marked(head []byte) Encoding {
	for e := markedUTF8; e <= utf16BE; e++ {
		if bytes.HasPrefix(head, []byte(e.mark())) {
			return e
		}
	}
	return UTF8
}

// HasMark reports whether a file that starts with head has a byte order mark.
func HasMark(head []byte) bool { return marked(head) != UTF8 }

// IsBinary reports whether a file that starts with head is not text.
func IsBinary(head []byte) bool {
	head = head[:min(len(head), HeadSize)]
	if marked(head).wide() == nil {
		return bytes.IndexByte(head, 0) >= 0
	}
	for i := 0; i+1 < len(head); i += 2 {
		if head[i]|head[i+1] == 0 {
			return true
		}
	}
	return false
}

// NewReader reads the file that starts with head, without its byte order mark and with UTF-16 turned into UTF-8.
// What it yields goes through [String] before it is shown.
func NewReader(file io.ReaderAt, head []byte) io.Reader {
	e := marked(head)
	r := io.NewSectionReader(file, int64(len(e.mark())), 1<<62)
	if codec := e.wide(); codec != nil {
		return codec.NewDecoder().Reader(r)
	}
	return r
}

// String returns 8-bit text as valid UTF-8.
func String(text []byte) string {
	if isLatin1(text) {
		return fromLatin1(text)
	}
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// Decode returns a whole file's text, and the encoding that turns it back into the same bytes. Stray bytes in a
// UTF-8 file stay as they are.
func Decode(data []byte) (string, Encoding, error) {
	e := marked(data)
	body := data[len(e.mark()):]
	if codec := e.wide(); codec != nil {
		text, _ := codec.NewDecoder().Bytes(body) // damage is replaced, and shows in the comparison below
		if back, err := e.Encode(string(text)); err != nil || !bytes.Equal(back, data) {
			return "", e, errors.New("its UTF-16 is damaged")
		}
		return string(text), e, nil
	}
	if e == UTF8 && isLatin1(body) {
		return fromLatin1(body), Latin1, nil
	}
	return string(body), e, nil
}

// Encode returns the bytes of a file that holds text.
func (e Encoding) Encode(text string) ([]byte, error) {
	data := append(make([]byte, 0, len(text)+len(e.mark())), e.mark()...)
	if codec := e.wide(); codec != nil {
		body, err := codec.NewEncoder().String(text)
		return append(data, body...), err
	}
	if e != Latin1 {
		return append(data, text...), nil
	}
	for _, r := range text {
		if r > 0xff {
			return nil, fmt.Errorf("its encoding, Latin-1, cannot hold %q (%U)", r, r)
		}
		data = append(data, byte(r))
	}
	return data, nil
}

// isLatin1 tells another encoding from UTF-8 with a few stray bytes, by which kind of sequence is commoner.
func isLatin1(text []byte) bool {
	if utf8.Valid(text) {
		return false
	}
	balance := 0
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size > 1 {
			balance--
		} else if r == utf8.RuneError {
			balance++
		}
		text = text[size:]
	}
	return balance > 0
}

func fromLatin1(text []byte) string {
	var b strings.Builder
	b.Grow(len(text) + len(text)/8)
	for _, c := range text {
		b.WriteRune(rune(c))
	}
	return b.String()
}

// WholeRunes drops a last character that a cut has left incomplete.
func WholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
