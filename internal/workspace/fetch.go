package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// copyBuffer is the memory that one worker copies with.
type copyBuffer struct {
	batch
	buf [nofollow.SmallFile]byte
}

// takeBuffer returns an idle buffer, or a new one. A sync.Pool could drop one whose batch has not been flushed.
func (s *syncer) takeBuffer() *copyBuffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return &copyBuffer{batch: batch{pack: s.content}}
	}
	last := len(s.idle) - 1
	b := s.idle[last]
	s.idle = s.idle[:last]
	return b
}

func (s *syncer) returnBuffer(b *copyBuffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, b)
}

// fetch copies the user's file, and keeps its content. have is the file that it replaces in the copy, if any.
func (s *syncer) fetch(ctx context.Context, at folders, e, old *entry, have *nofollow.Stat) (*entry, error) {
	b := s.takeBuffer()
	defer s.returnBuffer(b)
	to, name := at.copy, e.name
	if s.transaction != nil {
		to, name = s.transaction.staging, s.transaction.newName()
	}
	st, data, err := s.copyFile(ctx, at.user, e, to, name, b.buf[:])
	if err != nil {
		return s.skip(at, e, old, err)
	}
	e.copy = stamp{Stat: st, unsure: true}
	if git.Mode(st.Mode) != git.Mode(e.user.Mode) {
		// The file's mode has changed since the survey, and the baseline must say what was copied.
		e.user = e.copy
	}
	switch {
	case e.role == ignored || st.Size > maxFile:
		// No diff shows it, so its content is not kept.
	case data == nil:
		e.content, err = s.keepFile(ctx, to, name, st.Size, b.buf[:])
	case s.transaction == nil:
		e.content, err = b.add(data)
	default:
		// A step may only name content that is in the pack already.
		e.content, _, err = s.content.addFrom(bytes.NewReader(data), int64(len(data)))
	}
	if err != nil || s.transaction == nil {
		return e, err
	}
	if now, err := at.copy.Lstat(e.name); err == nil && (have == nil || now != *have) {
		return old, nil // A running container has written the file meanwhile.
	}
	if err := s.transaction.put(at, name, e); err != nil {
		return nil, err
	}
	e.followRename(at.copy, e.name)
	s.noteUpdated(at, e)
	return e, nil
}

// copyFile copies e's file or symlink. It returns the copy's Stat, and its content if that fits in buf.
func (s *syncer) copyFile(ctx context.Context, from *nofollow.Dir, e *entry, to *nofollow.Dir, name string, buf []byte) (nofollow.Stat, []byte, error) {
	if !e.user.IsLink() {
		return s.copier.Copy(ctx, from, e.name, to, name, buf)
	}
	target, err := from.Readlink(e.name)
	if err != nil {
		return nofollow.Stat{}, nil, err
	}
	if err := to.Symlink(target, name); err != nil {
		return nofollow.Stat{}, nil, err
	}
	st, err := to.Lstat(name)
	return st, []byte(target), err
}

func (s *syncer) keepFile(ctx context.Context, dir *nofollow.Dir, name string, size int64, buf []byte) (span, error) {
	file, _, err := dir.OpenFile(name)
	if err != nil {
		return span{}, err
	}
	defer file.Close()
	return s.content.addFile(ctx, file, size, buf)
}

// skip goes on without a file of the user's that has gone or cannot be read.
func (s *syncer) skip(at folders, e, old *entry, err error) (*entry, error) {
	if nofollow.IsMissing(err) || errors.Is(err, nofollow.ErrSpecial) {
		return old, nil
	}
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan.warn("%s is left out of the workspace: %v", nofollow.Join(at.rel, e.name), fault.WithoutPath(err))
	if old != nil {
		return old, nil
	}
	e.role, e.kids = leftOut, nil
	return e, nil
}
