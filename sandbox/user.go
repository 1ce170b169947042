package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/profiles"
)

// parseUser reads --user. It returns nil where the commands run as the caller.
func parseUser(text string) (*nofollow.Owner, error) {
	if text == "" {
		return nil, nil
	}
	uidText, gidText, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		gidText = uidText
	}
	uid, uidErr := strconv.ParseUint(uidText, 10, 31)
	gid, gidErr := strconv.ParseUint(gidText, 10, 31)
	switch {
	case uidErr != nil || gidErr != nil:
		return nil, fault.New(fault.Usage, fmt.Errorf("--user %q is not UID or UID:GID", text), "Give numbers, as in --user 1000.")
	case int(uid) == os.Getuid() && (!hasGroup || int(gid) == os.Getgid()):
		return nil, nil
	case os.Getuid() != 0:
		return nil, fault.New(fault.Usage, errors.New("--user is for root, who can give files to another user"), "Leave it out: the commands run as you.")
	case uid == 0:
		return nil, fault.New(fault.Usage, fmt.Errorf("--user %s is root with another group", text), "Name another user, or leave --user out.")
	}
	return &nofollow.Owner{UID: int(uid), GID: int(gid)}, nil
}

// chooseUser reads --user, and checks it against the engine and the folder.
func (s *Session) chooseUser(plan *Plan) (err error) {
	if s.user, err = parseUser(s.cfg.User); err != nil {
		return err
	}
	if s.user == nil {
		return nil
	}
	if info := s.engine.Info(); info.Rootless || !info.Native {
		return fault.New(fault.Usage, errors.New("--user needs an engine that runs as root on this machine's own Linux"), "Leave it out, or choose another --engine.")
	}
	if plan.Policy.Profile.Workspace.Mode == profiles.Live && ownerOf(plan.Policy.Workspace) != s.user.UID {
		s.sink.Warn(fmt.Sprintf("the folder does not belong to user %d, who may be unable to change it; a profile with a private copy has no such limit", s.user.UID))
	}
	return nil
}

// ownerOf returns the id of a file's owner, or -1.
func ownerOf(path string) int {
	var st syscall.Stat_t
	if syscall.Lstat(path, &st) != nil {
		return -1
	}
	return int(st.Uid)
}

// containerUser describes the engine, with the ids that the session's commands run under.
func (s *Session) containerUser() engine.Info {
	info := s.engine.Info()
	if s.user != nil {
		info.UID, info.GID = s.user.UID, s.user.GID
	}
	return info
}

// rootsHome is closed to other users in most images.
const rootsHome = "/root"

// runAsUser makes spec run as the user of --user, who must be able to reach a workspace in root's home folder.
func (s *Session) runAsUser(spec *engine.Spec, paths session.Paths) error {
	if s.user == nil {
		return nil
	}
	spec.User = &engine.User{UID: s.user.UID, GID: s.user.GID}
	beneath := slices.ContainsFunc(spec.Mounts, func(m engine.Mount) bool { return dirs.Within(rootsHome, m.Target) })
	covered := slices.ContainsFunc(spec.Mounts, func(m engine.Mount) bool { return m.Target == rootsHome })
	if !beneath || covered {
		return nil
	}
	// An empty folder that everybody may enter takes its place.
	cover := scratchPath(paths, "root")
	if err := os.Mkdir(cover, 0o755); err != nil {
		return err
	}
	spec.Mounts = append(spec.Mounts, engine.Mount{Source: cover, Target: rootsHome})
	return makeMountpoints(cover, rootsHome, spec.Mounts)
}

// handOver gives the session's own mount sources to whoever runs its commands: the user of --user, or root again after
// that user had them. The user's folder and mounts are never touched.
func (s *Session) handOver(mounts []engine.Mount, paths session.Paths) error {
	owner := nofollow.Owner{UID: os.Getuid(), GID: os.Getgid()}
	marker := filepath.Join(paths.Dir, "other-user")
	if s.user != nil {
		owner = *s.user
		if err := os.WriteFile(marker, nil, 0o600); err != nil {
			return err
		}
	} else if _, err := os.Lstat(marker); err != nil {
		return nil //nolint:nilerr // without the marker, no other user ever had the files
	}
	top, err := nofollow.Open(s.record.Dir)
	if err != nil {
		return err
	}
	defer top.Close()
	for _, m := range mounts {
		if rel, own := strings.CutPrefix(m.Source, s.record.Dir+"/"); own {
			if err := top.GiveAll(rel, owner); err != nil {
				return fmt.Errorf("give the session's files to user %d: %w", owner.UID, err)
			}
		}
	}
	return nil
}
