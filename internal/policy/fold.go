package policy

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/profiles"
)

// foldFlags lays the flags over a profile that has just been loaded, and checks the result.
func (r *Resolved) foldFlags() error {
	r.chooseSaved()
	steps := []func() error{
		r.foldImage,
		r.foldHosts,
		r.foldCredentials,
		r.foldForwards,
		r.foldAgent,
		r.foldMounts,
		r.foldEnv,
		r.checkEnvironment, // It needs the variables, and every credential.
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	r.foldURL()
	r.expandServers()
	return nil
}

func (r *Resolved) foldImage() (err error) {
	r.Profile.Image = cmp.Or(r.flags.Image, os.Getenv("SANDBOX_IMAGE"), r.saved.Image, r.Profile.Image)
	// No image's name starts like this, so it is a path.
	if strings.HasPrefix(r.Profile.Image, ".") || strings.HasPrefix(r.Profile.Image, "~/") {
		r.Profile.Image, err = notation.Path(r.Profile.Image, "")
	}
	return err
}

func (r *Resolved) foldMounts() error {
	mounts := slices.Clone(r.Profile.Mounts)
	add := func(mount notation.Mount) {
		mounts = slices.DeleteFunc(mounts, func(old profiles.Mount) bool { return old.Target == mount.Target })
		mounts = append(mounts, profiles.Mount(mount))
	}
	for _, mount := range r.saved.Mounts {
		add(mount)
	}
	for _, spec := range r.flags.Mounts {
		mount, err := notation.ParseMount(spec, "")
		if err != nil {
			return fmt.Errorf("--mount %s: %w", spec, err)
		}
		if _, err := os.Stat(mount.Source); err != nil {
			return fault.New(fault.Usage, fmt.Errorf("--mount %s: %w", spec, err), "Write SRC[:DST][:ro|rw], where SRC exists on this machine.")
		}
		add(mount)
	}
	r.Profile.Mounts = mounts
	return nil
}
