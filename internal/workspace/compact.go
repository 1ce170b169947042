package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// The content pack, the baseline and the history name each other's offsets, so they are replaced together. The new
// ones are written to compactingDir. Once that is renamed to compactedDir, whoever takes the lock moves them into place.
const (
	compactingDir = "compacting"
	compactedDir  = "compacted"
)

// minWaste is the least that is worth a new pack.
const minWaste = 1 << 20

// compact frees the content that neither root, the stored baseline, nor a checkpoint needs. It must be the last use of
// the store and of root. If it fails nothing is lost, and the next sync tries again.
func (s *store) compact(ctx context.Context, root *entry) {
	h, err := s.readHistory()
	if err != nil || !s.isWasteful(root, h) {
		return
	}
	if err := s.writeCompacted(ctx, root, h); err != nil {
		_ = s.remove(compactingDir)
		return
	}
	_ = s.finishCompacting()
}

// eachSpan calls visit for all content that is in use. It may change the span.
func eachSpan(root *entry, h *history, visit func(*span)) {
	root.eachSpan(visit)
	for _, point := range h.all() {
		for rel, r := range point.Files {
			visit(&r.At)
			point.Files[rel] = r
		}
	}
}

func (e *entry) eachSpan(visit func(*span)) {
	visit(&e.content)
	for _, kid := range e.kids {
		kid.eachSpan(visit)
	}
}

// isWasteful reports whether more than a fifth of the pack's room on disk is unused.
func (s *store) isWasteful(root *entry, h *history) bool {
	var st syscall.Stat_t
	if syscall.Stat(s.path(contentFile), &st) != nil {
		return false
	}
	var needed int64
	root.eachSpan(func(at *span) { needed += at.Size })
	// Checkpoints share most of their files.
	counted := map[span]bool{}
	eachSpan(&entry{}, h, func(at *span) {
		if !counted[*at] {
			counted[*at] = true
			needed += at.Size
		}
	})
	const statBlock = 512 // The unit of st.Blocks. A pack has holes, which take no room.
	waste := min(st.Blocks*statBlock, st.Size) - needed
	return waste > max(minWaste, needed/4)
}

func (s *store) writeCompacted(ctx context.Context, root *entry, h *history) error {
	if err := s.remove(compactingDir); err != nil {
		return err
	}
	top, err := nofollow.Open(s.dir)
	if err != nil {
		return err
	}
	defer top.Close()
	dir, err := top.MakeSub(compactingDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := writeSynced(dir, contentFile, func(w io.Writer) error { return s.repack(ctx, w, root, h) }); err != nil {
		return err
	}
	files := map[string][]byte{baselineFile: root.encodeTree()}
	if len(h.all()) > 0 {
		if files[undoFile], err = encodeGob(h); err != nil {
			return err
		}
	}
	for name, data := range files {
		err := writeSynced(dir, name, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		if err != nil {
			return err
		}
	}
	return top.Rename(compactingDir, top, compactedDir)
}

// repack writes the content that is in use to w, and gives every span its place there.
func (s *store) repack(ctx context.Context, w io.Writer, root *entry, h *history) error {
	old, err := s.openContent()
	if err != nil {
		return err
	}
	defer old.close()
	moved := map[span]int64{}
	var end int64
	eachSpan(root, h, func(at *span) {
		if err != nil || !at.Kept {
			return
		}
		if _, done := moved[*at]; !done {
			moved[*at] = end
			end += at.Size
			_, err = io.CopyN(w, old.open(*at), at.Size)
			err = errors.Join(err, ctx.Err())
		}
		at.Offset = moved[*at]
	})
	return err
}

func writeSynced(dir *nofollow.Dir, name string, write func(io.Writer) error) error {
	file, err := dir.Create(name, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, nofollow.SmallFile)
	return errors.Join(write(buffered), buffered.Flush(), file.Sync(), file.Close())
}

// finishCompacting moves a complete set of compacted files into place, if there is one. That needs no room on disk.
func (s *store) finishCompacting() error {
	dir, err := nofollow.Open(s.path(compactedDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	top, err := nofollow.Open(s.dir)
	if err != nil {
		return err
	}
	defer top.Close()
	for _, name := range []string{contentFile, baselineFile, undoFile} {
		if err := dir.Rename(name, top, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Remove(s.path(compactedDir))
}
