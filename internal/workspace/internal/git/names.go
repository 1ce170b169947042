package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"
)

// The modes that git gives a path. Zero stands for no file.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeSymlink    = 0o120000
	ModeSubmodule  = 0o160000
)

// Mode returns git's mode for a regular file or a symlink.
func Mode(mode fs.FileMode) uint32 {
	switch {
	case mode&fs.ModeSymlink != 0:
		return ModeSymlink
	case mode&0o100 != 0:
		return ModeExecutable
	}
	return ModeFile
}

// Quote spells a path as git does in a patch: in quotes, with escapes, unless it is plain ASCII.
func Quote(path string) string {
	var b strings.Builder
	for i := range len(path) {
		c := path[i]
		switch {
		case c == '\t':
			b.WriteString(`\t`)
		case c == '\n':
			b.WriteString(`\n`)
		case c == '\r':
			b.WriteString(`\r`)
		case c == '"' || c == '\\':
			b.WriteByte('\\')
			b.WriteByte(c)
		case c < ' ' || c >= 0x7f:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(path) {
		return path
	}
	return `"` + b.String() + `"`
}

func newHash(isSHA256 bool) hash.Hash {
	if isSHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// BlobID returns the object id of a file's content.
func BlobID(content *io.SectionReader, isSHA256 bool) (string, error) {
	sum := NewBlobHash(content.Size(), isSHA256)
	_, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size()))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// IsSHA256 reports whether id is an object's name by SHA-256.
func IsSHA256(id string) bool { return len(id) == 64 }

// NewBlobHash returns a hash whose sum, once size bytes are written to it, is their object id.
func NewBlobHash(size int64, isSHA256 bool) hash.Hash {
	sum := newHash(isSHA256)
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}
