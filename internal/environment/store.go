// Package environment keeps what `sandbox setup` prepared for a folder and a profile: a home folder and the ignored
// files. It runs on the host and distrusts their content, which a container wrote. An environment never changes and is
// never mounted: a session gets a copy.
//
// Under the state folder:
//
//	environments/KEY/environment.json        the Record; replacing it puts a new version in force
//	environments/KEY/VERSION/content/home    the home folder
//	environments/KEY/VERSION/content/files   the ignored files, laid out as in the workspace
//	environments/KEY/VERSION/sessions/ID     an empty file for each session that began from this version, and so may need it
//	sessions/ID/environment                  which parts of its copy a session has
//	trash/                                   what is removed while nobody waits
package environment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/profiles"
)

const (
	format      = 1
	recordFile  = "environment.json"
	contentDir  = "content"
	sessionsDir = "sessions"
)

// Why there is no environment to use.
var (
	ErrNone    = errors.New("there is no environment")
	ErrDamaged = errors.New("it is damaged")
	ErrNewer   = errors.New("a newer version of sandbox made it")
)

// Record describes an environment.
type Record struct {
	Format     int    `json:"format"`
	Workspace  string `json:"workspace"`
	ProfileRef string `json:"profile_ref"`
	// Profile is the one that sessions had when it was made, with no values in Env.Set.
	Profile profiles.Profile `json:"profile"`
	// Image is a name to show, and ImageID tells images apart.
	Image   string    `json:"image"`
	ImageID string    `json:"image_id"`
	Created time.Time `json:"created"`
	// Session is the set-up's own, which has its log.
	Session string `json:"session"`
	// Commands are those that ran, and Given is the one that the user typed, if any.
	Commands []string        `json:"commands"`
	Given    string          `json:"given,omitempty"`
	Locks    project.Digests `json:"locks"`
	// Places are the ignored files and folders that it holds, relative to the workspace.
	Places  []string `json:"places"`
	Version string   `json:"version"`
	Content Content  `json:"content"`
}

// Store is all of a user's environments.
type Store struct{ state string }

// In returns the store of a state folder.
func In(state string) Store { return Store{state: state} }

func (st Store) dir() string { return filepath.Join(st.state, "environments") }

// slot returns the folder of one workspace and profile.
func (st Store) slot(workspace, profileRef string) string {
	return filepath.Join(st.dir(), fmt.Sprintf("%.12x", sha256.Sum256([]byte(workspace+"\x00"+profileRef))))
}

func (st Store) version(r Record) string {
	return filepath.Join(st.slot(r.Workspace, r.ProfileRef), r.Version)
}

// lock keeps others from adding, claiming or removing a version. Nothing slow is done under it.
func (st Store) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(st.dir(), 0o700); err != nil {
		return nil, err
	}
	return lockFolder(ctx, st.dir())
}

func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := hostfs.Lock(ctx, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Read returns the record of a folder's environment under a profile.
func (st Store) Read(workspace, profileRef string) (Record, error) {
	r, err := readRecord(st.slot(workspace, profileRef))
	// The stored copies of these are mangled if the path is not UTF-8, which JSON cannot hold.
	r.Workspace, r.ProfileRef = workspace, profileRef
	return r, err
}

func readRecord(slot string) (Record, error) {
	data, err := os.ReadFile(filepath.Join(slot, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, ErrNone
	}
	var r Record
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if r.Format > format {
		return Record{}, ErrNewer
	}
	if err != nil || r.Format < 1 || !filepath.IsLocal(r.Version) {
		return Record{}, fmt.Errorf("%w: %s cannot be read", ErrDamaged, recordFile)
	}
	return r, nil
}
