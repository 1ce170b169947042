package workspace

import (
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// writeBinary writes the whole new content, deflated, in git's base 85.
func writeBinary(w io.Writer, content *io.SectionReader) error {
	fmt.Fprintf(w, "GIT binary patch\nliteral %d\n", content.Size())
	lines := &base85{w: w}
	deflate := zlib.NewWriter(lines)
	_, err := io.Copy(deflate, content)
	err = errors.Join(err, deflate.Close(), lines.flush())
	fmt.Fprintln(w)
	return err
}

// base85 writes the lines of a binary patch. Git's alphabet is not that of encoding/ascii85.
type base85 struct {
	w    io.Writer
	line [52]byte
	n    int
}

func (b *base85) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(b.line[b.n:], rest)
		b.n += n
		rest = rest[n:]
		if b.n == len(b.line) {
			if err := b.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (b *base85) flush() error {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	if b.n == 0 {
		return nil
	}
	clear(b.line[b.n:])
	// A line starts with a letter for its number of bytes: A to Z for 1 to 26, and a to z for 27 to 52.
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const longestLine = 1 + len(b.line)/4*5 + 1
	out := append(make([]byte, 0, longestLine), letters[b.n-1])
	// Every four bytes become five digits.
	for i := 0; i < b.n; i += 4 {
		word := binary.BigEndian.Uint32(b.line[i:])
		for div := uint32(85 * 85 * 85 * 85); div > 0; div /= 85 {
			out = append(out, digits[word/div%85])
		}
	}
	b.n = 0
	_, err := b.w.Write(append(out, '\n'))
	return err
}
