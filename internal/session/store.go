package session

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// Format is the version of the files in a session's folder.
const Format = 1

// ErrDamaged says that a session's facts cannot be read. Its other files may be whole.
var ErrDamaged = errors.New("is damaged")

// Store is the folder of all of a user's sessions.
type Store struct {
	Dir string
}

// In returns the store of a state folder.
func In(state string) Store { return Store{Dir: filepath.Join(state, "sessions")} }

// Paths returns the places in a session's folder.
func (st Store) Paths(id string) Paths { return Paths{Dir: filepath.Join(st.Dir, id)} }

// NewID returns an id for a new session.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// Create makes a running session from meta, which gets its times here, and an id if it has none. No secret reaches its files.
func (st Store) Create(meta Meta, secrets redact.Secrets) (*Session, error) {
	meta.Format = Format
	meta.ID = cmp.Or(meta.ID, NewID())
	meta.Status = Running
	meta.Started = time.Now().UTC()
	meta.Updated = meta.Started
	paths := st.Paths(meta.ID)
	if err := os.MkdirAll(st.Dir, 0o700); err != nil {
		return nil, storageError("create the sessions folder", err)
	}
	if err := os.Mkdir(paths.Dir, 0o700); err != nil {
		return nil, storageError("create a session", err)
	}
	lock, err := acquire(paths, meta.ID)
	if err != nil {
		return nil, errors.Join(err, nofollow.RemoveAll(paths.Dir))
	}
	s := newSession(paths, lock, meta, secrets)
	if err := s.Update(func(*Meta) {}); err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// Open takes a session for this process alone. It writes nothing, not even the status.
func (st Store) Open(id string, secrets redact.Secrets) (*Session, error) {
	paths := st.Paths(id)
	lock, err := acquire(paths, id)
	if err != nil {
		return nil, err
	}
	meta, err := readMeta(paths, id)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	// The lock was free, so the process that stored Running has died.
	if meta.Status == Running {
		meta.Status = Interrupted
		meta.Hint = ""
		meta.Question = ""
	}
	return newSession(paths, lock, meta, secrets), nil
}

// Read returns a session's facts without opening it.
func (st Store) Read(id string) (Meta, error) {
	paths := st.Paths(id)
	meta, err := readMeta(paths, id)
	if err != nil || meta.Status != Running || st.InUse(id) {
		return meta, err
	}
	// It may have ended properly between the two looks.
	meta, err = readMeta(paths, id)
	if err == nil && meta.Status == Running && !st.InUse(id) {
		meta.Status = Interrupted
		meta.Crashed = true
		meta.Question = ""
	}
	return meta, err
}

func readMeta(paths Paths, id string) (Meta, error) {
	data, err := os.ReadFile(filepath.Join(paths.Dir, metaFile))
	if err != nil {
		return Meta{}, fmt.Errorf("read session %s: %w", id, err)
	}
	var meta Meta
	err = json.Unmarshal(data, &meta)
	// A newer format may fail to decode, and that is then the better explanation.
	if meta.Format > Format {
		return Meta{}, newerFormat(id, meta.Format)
	}
	if err == nil && (meta.Format < 1 || meta.ID != id) {
		err = errors.New("it does not describe this session")
	}
	if err != nil {
		return Meta{}, fault.New(fault.Failed, fmt.Errorf("%s of session %s %w: %w", metaFile, id, ErrDamaged, err),
			fmt.Sprintf("`sandbox logs %s` still shows its timeline, and any private copy is under %s. `sandbox rm --force %[1]s` removes both.",
				id, paths.Workspace()))
	}
	return meta, nil
}

func newerFormat(id string, format int) error {
	return fault.New(fault.Failed,
		fmt.Errorf("session %s has format version %d, and this program reads up to %d", id, format, Format),
		"Upgrade sandbox to open it.")
}

// IDs lists the sessions' ids, in no useful order.
func (st Store) IDs() ([]string, error) {
	entries, err := os.ReadDir(st.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list sessions: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// List returns every readable session, newest first, and an error for each of the others.
func (st Store) List() (metas []Meta, unreadable []error, err error) {
	ids, err := st.IDs()
	for _, id := range ids {
		meta, err := st.Read(id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue // It is being created or removed.
		case err != nil:
			unreadable = append(unreadable, err)
		case meta.Kind != KindCheck:
			metas = append(metas, meta)
		}
	}
	slices.SortFunc(metas, func(a, b Meta) int { return b.Started.Compare(a.Started) })
	return metas, unreadable, err
}
