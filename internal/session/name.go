package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// ErrNameTaken says that another session has the name.
var ErrNameTaken = errors.New("is taken")

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	// reservedName matches the words that mean something else where an id stands, and whole ids.
	reservedName = regexp.MustCompile(`(?i)^(latest|list|[0-9a-f]{12})$`)
)

const maxName = 64

// namesDir has a symlink for each name, whose target is the session's id. It is only an index, which saves reading every
// session: a link counts only while that session's facts have the name too.
func (st Store) namesDir() string { return filepath.Join(filepath.Dir(st.Dir), "names") }

// nameLink ignores letter case, as some file systems do.
func (st Store) nameLink(name string) string {
	return filepath.Join(st.namesDir(), strings.ToLower(name))
}

// named returns the session that has a name.
func (st Store) named(name string) (meta Meta, found bool) {
	if !namePattern.MatchString(name) {
		return Meta{}, false
	}
	id, err := os.Readlink(st.nameLink(name))
	if err != nil {
		return Meta{}, false
	}
	meta, err = st.Read(id)
	return meta, err == nil && strings.EqualFold(meta.Name, name)
}

// CheckName returns why the session with this id, or a new one, cannot have a name. A discarded session gives its own up.
func (st Store) CheckName(name, id string) error {
	if !namePattern.MatchString(name) || len(name) > maxName {
		return fault.New(fault.Usage, fmt.Errorf("%q cannot name a session", name),
			fmt.Sprintf("Use up to %d letters, digits, dots, dashes and underscores, and start with a letter or a digit.", maxName))
	}
	if reservedName.MatchString(name) {
		return fault.New(fault.Usage, fmt.Errorf("%q cannot name a session, because it means something else where an id stands", name),
			"Choose another name.")
	}
	holder, found := st.named(name)
	if !found || holder.ID == id || holder.Discarded {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("the name %s %w by session %s, in %s", name, ErrNameTaken, holder.ID, holder.Workspace),
		fmt.Sprintf("Choose another, continue that session with --resume %[1]s, or free the name with `sandbox rm %[1]s`.", name))
}

// Name gives an open session a name, which stands for its id from then on. An entry of a batch takes it over from its
// own earlier run.
func (st Store) Name(s *Session, name string) error {
	lock, err := st.lockNames()
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	id := s.Meta().ID
	holder, found := st.named(name)
	rerun := found && holder.Batch != "" && holder.Batch == s.Meta().Batch && !st.InUse(holder.ID)
	if !rerun {
		if err := st.CheckName(name, id); err != nil {
			return err
		}
	}
	if found && holder.ID != id {
		if err := st.dropName(holder.ID); err != nil {
			return err
		}
	}
	link := st.nameLink(name)
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return storageError("name the session", err)
	}
	if err := os.Symlink(id, link); err != nil {
		return storageError("name the session", err)
	}
	return s.Update(func(meta *Meta) { meta.Name = name })
}

func (st Store) dropName(id string) error {
	s, err := st.Open(id, redact.Secrets{})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Update(func(meta *Meta) { meta.Name = "" })
}

func (st Store) lockNames() (*os.File, error) {
	if err := os.MkdirAll(st.namesDir(), 0o700); err != nil {
		return nil, storageError("create the folder of names", err)
	}
	lock, err := os.Open(st.namesDir())
	if err != nil {
		return nil, storageError("open the folder of names", err)
	}
	if err := hostfs.LockWithin(time.Minute, lock); err != nil {
		return nil, errors.Join(fmt.Errorf("lock the folder of names: %w", err), lock.Close())
	}
	return lock, nil
}

// sweepNames deletes the links of sessions that are gone.
func (st Store) sweepNames() error {
	links, _ := os.ReadDir(st.namesDir()) // Without the folder there is nothing to sweep.
	if len(links) == 0 {
		return nil
	}
	lock, err := st.lockNames()
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	var failures []error
	for _, link := range links {
		id, _ := os.Readlink(st.nameLink(link.Name())) // What is no link stays.
		if _, err := os.Stat(st.Paths(id).Dir); errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, os.Remove(st.nameLink(link.Name())))
		}
	}
	return errors.Join(failures...)
}
