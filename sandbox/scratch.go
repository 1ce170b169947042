package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

const hostsFile = "127.0.0.1 localhost " + hostname + "\n::1 ip6-localhost ip6-loopback\n"

// prepareContainer returns the spec of a container, after making all that it mounts of ours. The caller closes c.lifeline.
func (s *Session) prepareContainer(c *container, profile profiles.Profile, image images.Image, planned []engine.Mount, paths session.Paths) (engine.Spec, error) {
	if !s.onCluster() {
		profile.Limits.CPUs = min(profile.Limits.CPUs, float64(s.engine.Info().CPUs))
	}
	paths = paths.ForNewContainer()
	c.paths = paths
	spec := containerSpec(profile, image, planned, paths)
	err := prepareScratch(paths, s.containerUser(), spec.Mounts)
	if err == nil {
		err = s.runAsUser(&spec, paths)
	}
	if err == nil {
		err = s.handOver(spec.Mounts, paths)
	}
	if err == nil {
		c.lifeline, err = holdLifeline(paths)
	}
	if err != nil {
		return spec, fmt.Errorf("prepare the container's folders: %w", err)
	}
	return spec, nil
}

// prepareScratch makes the session's own mount sources. /tmp starts empty in each container: the workspace may be
// mounted beneath it, and a link that an earlier container left there could move that mount.
func prepareScratch(paths session.Paths, user engine.Info, mounts []engine.Mount) error {
	if err := nofollow.Empty(paths.AllScratch()); err != nil {
		return err
	}
	tmp := scratchPath(paths, "tmp")
	// An earlier container may have locked us out of the home folder.
	if err := errors.Join(os.MkdirAll(tmp, 0o700), os.MkdirAll(paths.Home(), 0o700), os.Chmod(paths.Home(), 0o700)); err != nil {
		return err
	}
	for name, text := range map[string]string{
		"passwd":      passwd(user),
		"group":       group(user),
		"hosts":       hostsFile,
		"lifeline":    "",
		"resolv.conf": "nameserver " + wire.NameServer + "\n",
	} {
		if err := os.WriteFile(scratchPath(paths, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return errors.Join(makeMountpoints(tmp, "/tmp", mounts), makeMountpoints(paths.Home(), wire.HomePath, mounts))
}

// holdLifeline locks the file that the guest watches. The guest exits once it is closed, by us or by our death.
func holdLifeline(paths session.Paths) (*os.File, error) {
	file, err := os.OpenFile(scratchPath(paths, "lifeline"), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	// Without the lock, the end of the stream is the guest's only sign.
	_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	return file, nil
}

func passwd(user engine.Info) string {
	const nobody = "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
	if user.UID == 0 {
		return fmt.Sprintf("root:x:0:%d:sandbox:%s:/bin/sh\n%s", user.GID, wire.HomePath, nobody)
	}
	return fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\nsandbox:x:%d:%d:sandbox:%s:/bin/sh\n%s",
		user.UID, user.GID, wire.HomePath, nobody)
}

func group(user engine.Info) string {
	if user.GID == 0 {
		return "root:x:0:\nnogroup:x:65534:\n"
	}
	return fmt.Sprintf("root:x:0:\nsandbox:x:%d:\nnogroup:x:65534:\n", user.GID)
}

// makeMountpoints creates, in the folder that is mounted at target, the places of the mounts beneath it. An engine
// would create them as root, and the user could never remove them.
func makeMountpoints(source, target string, mounts []engine.Mount) error {
	root, err := os.OpenRoot(source)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, m := range mounts {
		if m.Target == target || !dirs.Within(target, m.Target) || coveredBelow(target, m, mounts) {
			continue
		}
		if err := makeMountpoint(root, m.Target[len(target)+1:], m.Source); err != nil {
			return fmt.Errorf("make a place to mount %s: %w", m.Target, err)
		}
	}
	return nil
}

// coveredBelow reports whether m lies in another mount that is itself beneath target.
func coveredBelow(target string, m engine.Mount, mounts []engine.Mount) bool {
	for _, outer := range mounts {
		if outer.Target != target && outer.Target != m.Target &&
			dirs.Within(target, outer.Target) && dirs.Within(outer.Target, m.Target) {
			return true
		}
	}
	return false
}

func makeMountpoint(root *os.Root, name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}
