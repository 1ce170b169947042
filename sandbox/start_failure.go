package sandbox

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

const snapHint = "This Docker comes from a snap, whose confinement stops every container that may gain no new privileges, and hides " +
	"some of your folders. Install Docker from your system's packages (`sudo snap remove docker`, which removes its images too, " +
	"and `sudo apt install docker.io`), or install Podman and pass --engine podman."

var (
	// notPermitted is how a snap's confinement shows.
	notPermitted = regexp.MustCompile(`(?i)operation not permitted|permission denied`)
	// notThere is how Docker, Podman and Docker Desktop speak of a mount's source that they cannot see.
	notThere = regexp.MustCompile(`(?i)does not exist|no such file|not shared`)
)

// explainStart names the cause of a container's failed start, where that is the way in which the engine is installed.
// It returns any other error as it is.
func explainStart(err error, info engine.Info, mounts []engine.Mount) error {
	unseen := unseenSource(err, mounts)
	switch {
	case info.Snap && (unseen != "" || notPermitted.MatchString(err.Error())):
		return fault.New(fault.Startup, err, snapHint)
	case unseen != "" && !info.Native && !info.Remote:
		return fault.New(fault.Startup, fmt.Errorf("%s is not shared with the VM in which %s runs: %w", unseen, info.Name, err),
			"Add that folder to the VM's shared ones (in Docker Desktop: Settings, Resources, File sharing), "+
				"or work in one that is shared, such as your home folder.")
	}
	return err
}

// unseenSource returns the mount's source that the engine says is missing, although it is here, or "".
func unseenSource(err error, mounts []engine.Mount) (source string) {
	if !notThere.MatchString(err.Error()) {
		return ""
	}
	for _, m := range mounts {
		// An error that quotes a path also quotes the folders above it, so the longest source is the one that is meant.
		if len(m.Source) <= len(source) || !strings.Contains(err.Error(), m.Source) {
			continue
		}
		if _, err := os.Lstat(m.Source); err == nil {
			source = m.Source
		}
	}
	return source
}
