package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// This file stands in for `git ls-files` and `git update-index --skip-worktree` on a machine without git.

// The bits of an index entry's two fields of flags.
const (
	flagExtended     = 0x4000
	flagSkipWorktree = 0x4000
)

var errIndex = errors.New("its index is damaged")

// index is a parsed index file, without the extensions, which are caches.
type index struct {
	entries []indexEntry
	sha256  bool
	sparse  bool
}

type indexEntry struct {
	// head is the stamp, the mode, the object id and the first flags.
	head     []byte
	extended uint16
	path     string
}

func (ix index) paths() []string {
	paths := make([]string, len(ix.entries))
	for i, e := range ix.entries {
		paths[i] = e.path
	}
	return paths
}

// The sizes of the parts of an index file, in bytes.
const (
	indexHeaderSize = 12 // "DIRC", the version, and the number of entries.
	stampSize       = 40 // An entry's times, device, inode, mode, owner and size.
	flagsSize       = 2
)

// parseIndex reads versions 2 to 4 of the format, which `git help gitformat-index` describes.
func parseIndex(data []byte, isSHA256 bool) (index, error) {
	ix := index{sha256: isSHA256}
	if len(data) < indexHeaderSize || string(data[:4]) != "DIRC" {
		return ix, errIndex
	}
	version := binary.BigEndian.Uint32(data[4:])
	count := binary.BigEndian.Uint32(data[8:])
	headSize := stampSize + newHash(isSHA256).Size() + flagsSize
	previous, rest := "", data[indexHeaderSize:]
	for range count {
		e, size, err := parseEntry(rest, headSize, version, previous)
		if err != nil {
			return ix, err
		}
		ix.entries = append(ix.entries, e)
		ix.sparse = ix.sparse || strings.HasSuffix(e.path, "/")
		previous, rest = e.path, rest[size:]
	}
	return ix, nil
}

// parseEntry reads the entry at the start of data, and returns its size. previous is the path of the entry before it.
func parseEntry(data []byte, headSize int, version uint32, previous string) (e indexEntry, size int, err error) {
	if len(data) < headSize+flagsSize {
		return e, 0, errIndex
	}
	e.head = data[:headSize]
	at := headSize
	if binary.BigEndian.Uint16(data[at-flagsSize:])&flagExtended != 0 {
		e.extended = binary.BigEndian.Uint16(data[at:])
		at += flagsSize
	}
	if version == 4 {
		// A path is the one before it, less some bytes, and a new ending.
		drop, n := offsetNumber(data[at:])
		if n == 0 || drop > len(previous) {
			return e, 0, errIndex
		}
		e.path = previous[:len(previous)-drop]
		at += n
	}
	length := bytes.IndexByte(data[at:], 0)
	if length < 0 || len(e.path)+length > nofollow.MaxPath {
		return e, 0, errIndex
	}
	e.path += string(data[at : at+length])
	at += length + 1
	if version != 4 {
		// The earlier versions pad an entry to a multiple of 8 bytes.
		at = min((at+7)&^7, len(data))
	}
	return e, at, nil
}

// offsetNumber reads git's variable-length number, of at most three bytes. A size of zero means that there is none.
func offsetNumber(data []byte) (value, size int) {
	for i, b := range data[:min(len(data), 3)] {
		value |= int(b & 0x7f)
		if b&0x80 == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// skip tells git not to look for the files that hidden accepts.
func (ix index) skip(hidden func(path string) bool) {
	for i := range ix.entries {
		if hidden(ix.entries[i].path) {
			ix.entries[i].extended |= flagSkipWorktree
		}
	}
}

// encode writes version 3 of the format.
func (ix index) encode() []byte {
	out := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x03"), uint32(len(ix.entries)))
	for _, e := range ix.entries {
		start := len(out)
		out = append(out, e.head...)
		// The head ends with the flags. One of them says whether the extended flags follow.
		out[len(out)-2] &^= flagExtended >> 8
		if e.extended != 0 {
			out[len(out)-2] |= flagExtended >> 8
			out = binary.BigEndian.AppendUint16(out, e.extended)
		}
		out = append(out, e.path...)
		// One to eight NULs end the path, and pad the entry.
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	if ix.sparse {
		out = append(out, "sdir\x00\x00\x00\x00"...) // The empty extension that marks a sparse index.
	}
	sum := newHash(ix.sha256)
	sum.Write(out)
	return sum.Sum(out)
}
