package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace"
)

// saveEnvironment makes an environment of what a stopped session holds.
func (s *Session) saveEnvironment(ctx context.Context, record environment.Record, changes *workspace.Changes) (Prepared, error) {
	st, _ := s.current()
	places, err := st.workspace.MadePlaces(ctx)
	if err != nil {
		return Prepared{}, err
	}
	var prepared Prepared
	for _, file := range changes.Files {
		if !slices.ContainsFunc(places, func(p workspace.Place) bool { return nofollow.Under(p.Path, file.Path) }) {
			prepared.Dropped = append(prepared.Dropped, file.Path)
		}
	}
	s.removeMountpoints()
	record.Image = st.image.Name
	record.ImageID = imageID(st.image)
	record.Session = s.record.Meta().ID
	if prepared.Record, err = environment.In(st.policy.Dirs.State).Save(ctx, record, s.record.Dir, treesOf(places)); err != nil {
		return Prepared{}, fmt.Errorf("save the environment: %w", err)
	}
	return prepared, nil
}

// removeMountpoints takes out of the home folder the empty files that settings were mounted on. A program that found one
// in a session without that mount would take it for its settings.
func (s *Session) removeMountpoints() {
	home, err := os.OpenRoot(s.record.Home())
	if err != nil {
		return
	}
	defer home.Close()
	for _, m := range s.record.Meta().Container.Mounts {
		name, inHome := strings.CutPrefix(m.Target, wire.HomePath+"/")
		if !inHome {
			continue
		}
		if info, err := home.Lstat(name); err == nil && info.Size() == 0 {
			_ = home.Remove(name)
		}
	}
}

// dropSetupFiles removes the home folder and the private copy of a set-up's session. Only its record stays.
func (s *Session) dropSetupFiles() error {
	store := environment.In(s.Policy().Dirs.State)
	if err := errors.Join(store.Trash(s.record.Home()), store.Trash(s.record.Workspace())); err != nil {
		return err
	}
	go store.EmptyTrash() //nolint:errcheck // `sandbox prune` reports what stays
	return s.record.Update(func(meta *session.Meta) {
		meta.Changes, meta.Pending, meta.Commits = nil, false, false
	})
}
