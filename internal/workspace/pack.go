package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/hostgit"
	"github.com/sandbox/sandbox/internal/tree"
)

// span is a file's place in a pack.
type span struct {
	Kept         bool
	Offset, Size int64
}

// pack is the content of many files in one, which costs a fraction of a second tree. It only ever grows.
type pack struct {
	file *os.File
	end  atomic.Int64
}

func (s *store) openContent() (*pack, error) {
	file, err := os.OpenFile(s.path(contentFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	end, err := file.Seek(0, io.SeekEnd)
	p := &pack{file: file}
	p.end.Store(end)
	return p, err
}

// tempPack has no name, so nothing can change it and it goes with the process.
func (s *store) tempPack() (*pack, error) {
	file, err := os.CreateTemp(s.dir, "snapshot-")
	if err != nil {
		return nil, err
	}
	return &pack{file: file}, os.Remove(file.Name())
}

func (p *pack) close() {
	if p != nil {
		_ = p.file.Close()
	}
}

func (p *pack) add(data []byte) (span, error) {
	at := span{true, p.end.Add(int64(len(data))) - int64(len(data)), int64(len(data))}
	_, err := p.file.WriteAt(data, at.Offset)
	return at, err
}

// addFile starts a large file on a block of its own, so that the file system can share it with its source.
func (p *pack) addFile(ctx context.Context, src *os.File, size int64, buf []byte) (span, error) {
	const block = 4096
	at := span{true, (p.end.Add(size+block) - size - 1) &^ (block - 1), size}
	return at, tree.CopyInto(ctx, p.file, at.Offset, src, size, buf)
}

// addFrom takes up to size bytes from r.
func (p *pack) addFrom(r io.Reader, size int64) (at span, sum digest, err error) {
	at = span{Kept: true, Offset: p.end.Add(size) - size}
	hash := sha256.New()
	at.Size, err = io.Copy(io.MultiWriter(io.NewOffsetWriter(p.file, at.Offset), hash), io.LimitReader(r, size))
	return at, digest(hash.Sum(nil)), err
}

func (p *pack) open(at span) *io.SectionReader {
	if p == nil {
		return io.NewSectionReader(bytes.NewReader(nil), 0, 0)
	}
	return io.NewSectionReader(p.file, at.Offset, at.Size)
}

type digest [sha256.Size]byte

// version is a file's content and git's mode for it. The zero version is no file.
type version struct {
	mode uint32
	pack *pack
	at   span
}

func (v version) exists() bool            { return v.mode != 0 }
func (v version) open() *io.SectionReader { return v.pack.open(v.at) }

// version returns e as its baseline has it.
func (e *entry) version(content *pack) version {
	if !e.isFile() {
		return version{}
	}
	return version{hostgit.Mode(e.user.Mode), content, e.content}
}

// equal reports whether two versions are known to be the same.
func (v version) equal(other version) bool {
	return v.mode == other.mode && v.at.Kept == other.at.Kept && v.at.Size == other.at.Size && sameBytes(v.open(), other.open(), v.at.Size)
}

// isAt reports whether the file rel of d is known to be v.
func (v version) isAt(d *tree.Dir, rel string) bool {
	content, st, err := d.Content(rel)
	if err != nil {
		return false
	}
	defer content.Close()
	return v.at.Kept && v.mode == hostgit.Mode(st.Mode) && v.at.Size == st.Size && sameBytes(v.open(), content, st.Size)
}

// sameFile reports whether two folders hold the same file under name.
func sameFile(a, b *tree.Dir, name string) bool {
	one, st, err := a.Content(name)
	if err != nil {
		return false
	}
	defer one.Close()
	other, otherSt, err := b.Content(name)
	if err != nil {
		return false
	}
	defer other.Close()
	return hostgit.Mode(st.Mode) == hostgit.Mode(otherSt.Mode) && st.Size == otherSt.Size && sameBytes(one, other, st.Size)
}

func sameBytes(a, b io.Reader, size int64) bool {
	buf := make([]byte, 2*min(size, 64<<10))
	for size > 0 {
		n := min(size, int64(len(buf)/2))
		_, errA := io.ReadFull(a, buf[:n])
		_, errB := io.ReadFull(b, buf[n:2*n])
		if errors.Join(errA, errB) != nil || !bytes.Equal(buf[:n], buf[n:2*n]) {
			return false
		}
		size -= n
	}
	return true
}

// untouched reports whether the file rel of the private copy, which now has st, is still e. Without e's content
// the stamp has to do.
func (e *entry) untouched(content *pack, private *tree.Dir, rel string, st tree.Stat) bool {
	if !e.content.Kept {
		return e.copy.Stat == st
	}
	return e.copy.vouches(st) || st.Size == e.content.Size && e.version(content).isAt(private, rel)
}

func (v version) isLink() bool { return v.mode == hostgit.ModeSymlink }

// start returns the first n bytes of v.
func (v version) start(n int64) string {
	data, _ := io.ReadAll(io.LimitReader(v.open(), n))
	return string(data)
}
