package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// span is a file's place in a pack.
type span struct {
	// Kept is false for a file whose content is in no pack.
	Kept         bool
	Offset, Size int64
}

// pack is the content of many files in one file, which is far quicker to write than a second tree. It only ever grows.
type pack struct {
	file *os.File
	end  atomic.Int64
}

// openContent opens the pack with the baseline's files.
func (s *store) openContent() (*pack, error) { return s.openPack(contentFile) }

// tempPack has no name, so nothing can change it and it goes with the process.
func (s *store) tempPack() (*pack, error) {
	file, err := os.CreateTemp(s.dir, "snapshot-")
	if err != nil {
		return nil, err
	}
	return &pack{file: file}, os.Remove(file.Name())
}

// reserve sets size bytes aside at the end, and returns their offset. It may be called from many goroutines.
func (p *pack) reserve(size int64) int64 { return p.end.Add(size) - size }

func (p *pack) beforeWrite() error { return failpoint.Before(failpoint.Grow, p.file.Name()) }

func (p *pack) close() {
	if p != nil {
		_ = p.file.Close()
	}
}

// batch gathers small files into one write, which costs the kernel far less than a write for each.
type batch struct {
	pack   *pack
	offset int64
	data   []byte
}

// batchSize is the room that a batch takes in its pack. What it does not use stays a hole.
const batchSize = 4 * nofollow.SmallFile

func (b *batch) add(data []byte) (span, error) {
	if len(b.data)+len(data) > batchSize {
		if err := b.flush(); err != nil {
			return span{}, err
		}
	}
	if len(b.data) == 0 && len(data) > 0 {
		b.offset = b.pack.reserve(batchSize)
	}
	at := span{Kept: true, Offset: b.offset + int64(len(b.data)), Size: int64(len(data))}
	b.data = append(b.data, data...)
	return at, nil
}

func (b *batch) flush() error {
	if err := b.pack.beforeWrite(); err != nil {
		return err
	}
	_, err := b.pack.file.WriteAt(b.data, b.offset)
	b.data = b.data[:0]
	return err
}

// addFile starts a large file on a block of its own, so that the file system can share it with its source.
func (p *pack) addFile(ctx context.Context, src *os.File, size int64, buf []byte) (span, error) {
	if err := p.beforeWrite(); err != nil {
		return span{}, err
	}
	const block = 4096
	start := p.reserve(size + block)
	aligned := (start + block - 1) / block * block
	at := span{Kept: true, Offset: aligned, Size: size}
	return at, nofollow.CopyInto(ctx, p.file, at.Offset, src, size, buf)
}

// addFrom takes up to size bytes from r.
func (p *pack) addFrom(r io.Reader, size int64) (at span, sum digest, err error) {
	if err := p.beforeWrite(); err != nil {
		return span{}, digest{}, err
	}
	at = span{Kept: true, Offset: p.reserve(size)}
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

// openPack opens a pack of the session's folder, and creates it if need be.
func (s *store) openPack(name string) (*pack, error) {
	file, err := os.OpenFile(s.path(name), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := failpoint.Before(failpoint.Grow, s.path(name)); err != nil {
			return nil, err
		}
		file, err = os.OpenFile(s.path(name), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, err
	}
	end, err := file.Seek(0, io.SeekEnd)
	p := &pack{file: file}
	p.end.Store(end)
	return p, err
}
