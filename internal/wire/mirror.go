package wire

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// MirrorPath holds, on a remote engine, a writable place of each folder whose files travel over the stream.
const MirrorPath = "/sandbox-mirror"

// The bounds of a transfer.
const (
	// MaxEntryPath and MaxEntryDepth bound an entry's path, in bytes and in names.
	MaxEntryPath  = 3584
	MaxEntryDepth = 120
	// MaxLink bounds a symlink's target.
	MaxLink = 4095
	// MaxEntries and MaxEntryText bound one answer to OpPull: its entries, and their paths and texts together.
	MaxEntries   = 200_000
	MaxEntryText = 64 << 20
	// MaxTooDeep bounds the folders that one answer to OpPull, and one container, reports as too deep.
	MaxTooDeep = 10
	// EntryCost is the room that an entry takes beside its content: a folder, or the smallest file, fills a block.
	EntryCost = 4096
)

// Pull asks for what has changed.
type Pull struct {
	// Folders are the names in MirrorPath to look at.
	Folders []string `json:"folders"`
	// Room is the most that the files, folders and links may take: see [Entry.Cost].
	Room int64 `json:"room"`
}

// EntryKind says what an Entry is.
type EntryKind byte

// The kinds of entry.
const (
	EntryFolder EntryKind = iota + 1
	// EntryFile is followed by its content, except in a listing, where Text is the content's [Sum].
	EntryFile
	// EntryLink has its target in Text.
	EntryLink
	EntryGone
	// EntryTooDeep names a folder beneath which paths are past the bounds, and so are not sent. See [TooDeep].
	EntryTooDeep
	// EntryEnd comes last. Size is the room that the entries which were held back would take, and Text is an error.
	EntryEnd
)

// Entry is one path of a transfer of files. Paths and texts are bytes, which need not be UTF-8.
type Entry struct {
	Kind EntryKind
	// Path is relative to MirrorPath.
	Path string
	Text string
	Perm fs.FileMode
	// Size and Mtime, in nanoseconds, are a file's.
	Size, Mtime int64
}

// Cost is the room that an entry takes on the host.
func (e Entry) Cost() int64 {
	if e.Kind == EntryGone {
		return 0
	}
	return EntryCost + e.Size
}

// entryHeader is followed by the path and the text.
type entryHeader struct {
	Kind             EntryKind
	Path, Text, Perm uint16
	Size, Mtime      int64
}

// ValidEntryPath reports whether a path stays beneath the folder that it starts from, and is within the bounds.
func ValidEntryPath(path string) bool {
	names := strings.Split(path, "/")
	isBad := func(name string) bool { return name == "" || name == "." || name == ".." }
	return len(path) <= MaxEntryPath && len(names) <= MaxEntryDepth && !strings.Contains(path, "\x00") && !slices.ContainsFunc(names, isBad)
}

// TooDeep returns the folder to report for one that holds a path past the bounds: the top of it, which a person can read.
func TooDeep(folder string) string {
	const kept = 5
	names := strings.SplitN(folder, "/", kept+1)
	return strings.Join(names[:min(len(names), kept)], "/")
}

// Sum returns the hash by which the two sides tell that they have the same content.
func Sum(content io.Reader, buffer []byte) (string, error) {
	hash := sha256.New()
	// The wrapper hides a file's WriteTo, which would allocate a buffer of its own.
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{content}, buffer)
	return string(hash.Sum(nil)), err
}

// Transfer reads and writes entries.
type Transfer struct {
	in  *bufio.Reader
	out *bufio.Writer
	// buffer carries content.
	buffer []byte
}

// NewTransfer takes over a connection.
func NewTransfer(conn io.ReadWriter) *Transfer {
	const size = 64 << 10
	return &Transfer{in: bufio.NewReaderSize(conn, size), out: bufio.NewWriterSize(conn, MaxData), buffer: make([]byte, size)}
}

// Send writes an entry that has no content. What was written leaves with an EntryEnd at the latest.
func (t *Transfer) Send(e Entry) error {
	e.Text = e.Text[:min(len(e.Text), MaxLink)]
	header := entryHeader{Kind: e.Kind, Path: uint16(len(e.Path)), Text: uint16(len(e.Text)), Perm: uint16(e.Perm), Size: e.Size, Mtime: e.Mtime}
	if err := binary.Write(t.out, binary.BigEndian, header); err != nil {
		return err
	}
	if _, err := t.out.WriteString(e.Path + e.Text); err != nil {
		return err
	}
	if e.Kind == EntryEnd {
		return t.out.Flush()
	}
	return nil
}

// SendFile writes an entry and its content. A file that ends early, as one does that is being rewritten, is filled up
// with zeros and marked as not whole.
func (t *Transfer) SendFile(e Entry, content io.Reader) (whole bool, err error) {
	if err := t.Send(e); err != nil {
		return false, err
	}
	whole = true
	for left := e.Size; left > 0; {
		chunk := t.buffer[:min(left, int64(len(t.buffer)))]
		if _, err := io.ReadFull(content, chunk); err != nil {
			whole = false
			clear(chunk)
		}
		if _, err := t.out.Write(chunk); err != nil {
			return false, err
		}
		left -= int64(len(chunk))
	}
	return whole, binary.Write(t.out, binary.BigEndian, whole)
}

// Receive returns the next entry, whose path is valid and whose size is not negative.
func (t *Transfer) Receive() (Entry, error) {
	var header entryHeader
	if err := binary.Read(t.in, binary.BigEndian, &header); err != nil {
		return Entry{}, err
	}
	const maxSize = 1 << 60
	if header.Kind < EntryFolder || header.Kind > EntryEnd || header.Size < 0 || header.Size > maxSize ||
		header.Path > MaxEntryPath || header.Text > MaxLink {
		return Entry{}, fmt.Errorf("%w: an impossible entry", ErrProtocol)
	}
	both := t.buffer[:header.Path+header.Text]
	if _, err := io.ReadFull(t.in, both); err != nil {
		return Entry{}, cutShort(err)
	}
	e := Entry{
		Kind: header.Kind, Path: string(both[:header.Path]), Text: string(both[header.Path:]),
		Perm: fs.FileMode(header.Perm).Perm(), Size: header.Size, Mtime: header.Mtime,
	}
	if e.Kind != EntryEnd && !ValidEntryPath(e.Path) {
		return Entry{}, fmt.Errorf("%w: the path %.100q", ErrProtocol, e.Path)
	}
	return e, nil
}

// ReceiveFile copies the content that follows a file's entry.
func (t *Transfer) ReceiveFile(e Entry, to io.Writer) (whole bool, err error) {
	// The wrapper hides a file's ReadFrom, which would allocate a buffer of its own.
	if _, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(t.in, e.Size), t.buffer); err != nil {
		return false, err
	}
	err = binary.Read(t.in, binary.BigEndian, &whole)
	return whole, cutShort(err)
}
