package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// Session is a session that this process has open. Its methods may be called from any goroutine.
type Session struct {
	Paths

	mu sync.Mutex
	// lock is nil once the session is closed.
	lock    *os.File
	meta    Meta
	secrets redact.Secrets
	journal journal
	history recordFile
}

func newSession(paths Paths, lock *os.File, meta Meta, secrets redact.Secrets) *Session {
	return &Session{
		Paths: paths, lock: lock, meta: meta, secrets: secrets,
		journal: journal{file: recordFile{path: paths.Journal()}, held: map[source]string{}},
		history: recordFile{path: filepath.Join(paths.Dir, historyFile)},
	}
}

// Meta returns the session's facts.
func (s *Session) Meta() Meta {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.meta
}

// Secrets returns the values that are kept out of the session's files.
func (s *Session) Secrets() redact.Secrets {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets
}

// Conceal keeps more values out of the session's files from now on.
func (s *Session) Conceal(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets = s.secrets.With(values...)
}

// Update changes the session's facts and stores them atomically.
func (s *Session) Update(change func(*Meta)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.meta)
	if s.lock == nil {
		return os.ErrClosed
	}
	data, err := json.Marshal(s.meta)
	if err != nil {
		return fmt.Errorf("encode session %s: %w", s.meta.ID, err)
	}
	err = hostfs.WriteLocked(filepath.Join(s.Dir, metaFile), append(s.secrets.Bytes(data), '\n'))
	return storageError("save session "+s.meta.ID, err)
}

// End stores how the session ended, and closes it.
func (s *Session) End(outcome error) error {
	err := s.Update(func(meta *Meta) {
		meta.Updated = time.Now().UTC()
		meta.setOutcome(outcome)
	})
	return errors.Join(err, s.Close())
}

// Close lets go of the session. It can be called twice.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil
	}
	err := errors.Join(s.journal.close(s.secrets), s.history.close(), s.lock.Close())
	s.lock = nil
	return err
}

// Remove deletes the session and closes it.
func (s *Session) Remove() error {
	return errors.Join(nofollow.RemoveAll(s.Dir), s.Close())
}

// storageError names the operation, and the fix for a full disk. A nil error stays nil.
func storageError(operation string, err error) error {
	if err == nil {
		return nil
	}
	hint := "Check the folder's permissions, or set XDG_STATE_HOME to another folder."
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		hint = "The disk is full. Free some space (`sandbox prune` removes old sessions), then continue with --resume latest."
	}
	return fault.New(fault.Failed, fmt.Errorf("%s: %w", operation, err), hint)
}
