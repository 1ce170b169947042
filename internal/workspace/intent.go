package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Bringing the user's edits into a copy that is in use is a transaction. Each step is recorded in the intent file, and
// then made by one rename: out of the staging folder, or into it for a removal. That folder therefore tells which steps
// were made, whatever has happened to the copy since. Until the baseline has been written anew, whoever reads it
// replays those steps over it. That takes no write, so it also works on a full disk.
//
// The intent file has the header, the checksum of the baseline that it continues, and then the steps.

// syncStep is one change to the private copy.
type syncStep struct {
	path string
	// staged is the name in the staging folder.
	staged string
	// entry is what the baseline gets at path; nil for a removal.
	entry *entry
}

func (st syncStep) encode() []byte {
	out := appendText(nil, st.path)
	out = appendText(out, st.staged)
	out = binary.AppendVarint(out, bit(st.entry != nil))
	if st.entry == nil {
		return out
	}
	alone := *st.entry
	alone.kids = nil
	return alone.encode(out)
}

func (d *decoder) step() syncStep {
	st := syncStep{path: d.text(), staged: d.text()}
	if d.number() != 0 {
		st.entry = new(entry)
		d.entry(st.entry)
	}
	return st
}

// transaction makes the steps. It may be used from many goroutines.
type transaction struct {
	store   *store
	staging *nofollow.Dir

	mu     sync.Mutex
	names  int
	intent *os.File
	// err is the first failure to record a step. No step may follow one that is half written.
	err error
}

// begin starts a transaction. The last one must have been settled.
func (s *store) begin() (*transaction, error) {
	if err := s.remove(intentFile, stagingDir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.path(stagingDir), 0o755); err != nil {
		return nil, err
	}
	staging, err := nofollow.Open(s.path(stagingDir))
	return &transaction{store: s, staging: staging}, err
}

// close reports whether every step could be recorded. Writing the baseline completes the transaction.
func (t *transaction) close() error {
	t.staging.Close()
	if t.intent == nil {
		return t.err
	}
	return errors.Join(t.err, t.intent.Close())
}

// newName returns a name that is free in the staging folder.
func (t *transaction) newName() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.names++
	return strconv.Itoa(t.names)
}

// put moves what is staged for e into its folder of the copy.
func (t *transaction) put(at folders, staged string, e *entry) error {
	if err := t.record(syncStep{nofollow.Join(at.rel, e.name), staged, e}); err != nil {
		return err
	}
	return t.staging.Rename(staged, at.copy, e.name)
}

// mkdir makes e's folder in the copy.
func (t *transaction) mkdir(at folders, e *entry, perm fs.FileMode) error {
	staged := t.newName()
	if err := t.staging.Mkdir(staged, perm); err != nil {
		return err
	}
	return t.put(at, staged, e)
}

// remove takes a file out of the copy.
func (t *transaction) remove(at folders, name string) error {
	staged := t.newName()
	if err := t.record(syncStep{path: nofollow.Join(at.rel, name), staged: staged}); err != nil {
		return err
	}
	return at.copy.Rename(name, t.staging, staged)
}

func (t *transaction) record(st syncStep) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = t.append(st.encode())
	}
	return t.err
}

func (t *transaction) append(data []byte) error {
	name := t.store.path(intentFile)
	if err := failpoint.Before(failpoint.Grow, name); err != nil {
		return err
	}
	if t.intent == nil {
		lead, err := t.store.intentLead()
		if err != nil {
			return err
		}
		if t.intent, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		data = append(lead, data...)
	}
	_, err := t.intent.Write(data)
	return err
}

// intentLead is how an intent file that continues the stored baseline begins.
func (s *store) intentLead() ([]byte, error) {
	body, err := readStored(s.path(baselineFile))
	sum := sha256.Sum256(body)
	return append([]byte(header), sum[:]...), err
}

// madeSteps returns the steps that were made in the copy, and that the stored baseline does not have yet.
func (s *store) madeSteps() ([]syncStep, error) {
	data, err := os.ReadFile(s.path(intentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lead, err := s.intentLead()
	if err != nil {
		return nil, err
	}
	data, current := bytes.CutPrefix(data, lead)
	if !current {
		return nil, nil
	}
	var made []syncStep
	for d := (decoder{data: data}); len(d.data) > 0; {
		st := d.step()
		if d.bad {
			break // The last record was cut short, so its step was never made.
		}
		_, err := os.Lstat(s.path(nofollow.Join(stagingDir, st.staged)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// A removal was made if its file is in the staging folder, and any other step if its file has left it.
		isStaged, isRemoval := err == nil, st.entry == nil
		if isStaged == isRemoval {
			made = append(made, st)
		}
	}
	return made, nil
}

// replay brings root up to date with a transaction that was cut short.
func (s *store) replay(root *entry) error {
	steps, err := s.madeSteps()
	if len(steps) == 0 {
		return err
	}
	private, err := nofollow.Own(s.path(copyDir))
	if err != nil {
		return err
	}
	defer private.Close()
	for _, st := range steps {
		if st.entry.isDir() && root.find(st.path).isDir() {
			continue // The session had removed this folder, and its files stay deleted.
		}
		if st.entry.isFile() {
			st.entry.followRename(private, st.path)
		}
		root.put(st.path, st.entry)
	}
	return nil
}

// followRename takes the stamp that e's file has at rel, if it differs only by the time that a rename sets.
func (e *entry) followRename(private *nofollow.Dir, rel string) {
	now, err := private.Lstat(rel)
	renamed := e.copy.Stat
	renamed.Ctime = now.Ctime
	if err == nil && now == renamed {
		e.copy.Stat = now
	}
}

// settle completes a transaction that was cut short.
func (s *store) settle() error {
	steps, err := s.madeSteps()
	if len(steps) == 0 {
		return err
	}
	root, err := s.readBaseline()
	if err != nil {
		return err
	}
	return s.writeBaseline(root)
}
