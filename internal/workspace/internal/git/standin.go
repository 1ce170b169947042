package git

import (
	"context"
	_ "embed"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// standIn takes the place of the user's filters in a container. Without it git would see every filtered file whose
// stamp has changed as edited, and commit its raw bytes.
//
//go:embed standin.sh
var standIn []byte

const (
	standInDir = "filter"
	// The most that is kept of one filtered file, and of all.
	maxPlain      = 8 << 20
	maxPlainTotal = 256 << 20
)

// standInConfig has git run the stand-in for each of r's filters.
func (r *Repo) standInConfig() (config Config) {
	const command = `sh "$(git rev-parse --git-common-dir)/` + standInDir + `/standin.sh" `
	for _, driver := range r.drivers() {
		config = append(config,
			Setting{"filter." + driver + ".clean", command + "clean %f"},
			Setting{"filter." + driver + ".smudge", command + "smudge %f"})
	}
	return config
}

// SharedLFS returns the stand-in, and the settings that run it from the container's file target, for a container that
// shares r's git folder. It returns nothing if r does not use Git LFS. Other filters are usually set in the repository's
// own configuration, which such a container reads.
func (r *Repo) SharedLFS(target string) (script []byte, config Config) {
	if _, err := os.Lstat(filepath.Join(r.Common, "lfs")); err != nil || !slices.Contains(r.drivers(), "lfs") {
		return nil, nil
	}
	command := "SHARED_LFS=1 sh " + target
	return standIn, Config{
		{"filter.lfs.clean", command + " clean %f"}, {"filter.lfs.smudge", command + " smudge %f"}, {"filter.lfs.required", "true"},
	}
}

// RenewStandIn puts the stand-in in the private git folder dir, with the filtered files that are not hidden now. No
// container that can write dir may be running.
func (r *Repo) RenewStandIn(ctx context.Context, dir string, hidden []string) error {
	if err := nofollow.RemoveAll(filepath.Join(dir, standInDir)); err != nil {
		return err
	}
	drivers := r.drivers()
	if len(drivers) == 0 {
		return nil
	}
	plain := filepath.Join(dir, standInDir, "plain")
	if err := os.MkdirAll(plain, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, standInDir, "standin.sh"), standIn, 0o644); err != nil {
		return err
	}
	// The stand-in knows a file of Git LFS by its pointer.
	drivers = slices.DeleteFunc(drivers, func(driver string) bool { return driver == "lfs" })
	if len(drivers) == 0 {
		return nil
	}
	return inFolder(r.Work, func(work *nofollow.Dir) error {
		files, err := r.filteredFiles(ctx, work, drivers)
		if errors.Is(err, exec.ErrNotFound) {
			return nil // Without git on the host, no commit comes back.
		}
		if err != nil {
			return err
		}
		maps.DeleteFunc(files, func(path string, _ Staged) bool { return nofollow.UnderAny(hidden, path) })
		return keepPlain(work, files, plain)
	})
}

// keepPlain copies the files that are still as they were staged into dir, each under the id of its filtered form.
func keepPlain(work *nofollow.Dir, files map[string]Staged, dir string) error {
	room := int64(maxPlainTotal)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		data, err := work.ReadFile(path, min(maxPlain, room))
		if err != nil {
			continue
		}
		if st, err := work.Lstat(path); err != nil || !files[path].looksUnchanged(st) {
			continue
		}
		room -= int64(len(data))
		if err := os.WriteFile(filepath.Join(dir, files[path].ID), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// filteredFiles returns the entries of r's index that go through one of drivers, by path.
func (r *Repo) filteredFiles(ctx context.Context, work *nofollow.Dir, drivers []string) (map[string]Staged, error) {
	tracked, err := r.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	index, err := r.indexFiles()
	if err != nil {
		return nil, err
	}
	s, err := r.scratchWith(index)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	filters, err := s.filters(ctx, work, tracked, drivers)
	if err != nil || len(filters) == 0 {
		return nil, err
	}
	files, err := r.StagedFiles(ctx)
	maps.DeleteFunc(files, func(path string, _ Staged) bool { return filters[path] == "" })
	return files, err
}
