package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

const hostname = "sandbox"

// containerSpec is the whole of what a container gets from the host, beside the defaults that engine.Spec lists. It
// holds no variables: those travel over the stream, so that the engine stores none. planned has the mounts that the
// profile's workspace section and mounts come to.
func containerSpec(profile profiles.Profile, image images.Image, planned []engine.Mount, paths session.Paths) engine.Spec {
	own := []engine.Mount{
		{Source: image.Guest, Target: wire.GuestPath},
		{Source: scratchPath(paths, "lifeline"), Target: wire.LifelinePath},
		{Source: paths.Home(), Target: wire.HomePath, Writable: true},
		{Source: scratchPath(paths, "tmp"), Target: "/tmp", Writable: true},
		{Source: scratchPath(paths, "passwd"), Target: "/etc/passwd"},
		{Source: scratchPath(paths, "group"), Target: "/etc/group"},
		{Source: scratchPath(paths, "hosts"), Target: "/etc/hosts"},
		{Source: scratchPath(paths, "resolv.conf"), Target: "/etc/resolv.conf"},
	}
	// The user's own mount wins over one of ours or of the image's at the same place.
	defaults := slices.DeleteFunc(slices.Concat(image.Mounts, own), func(m engine.Mount) bool {
		return !isGuestMount(m) && slices.ContainsFunc(planned, func(p engine.Mount) bool { return p.Target == m.Target })
	})
	return engine.Spec{
		Image:    cmp.Or(image.ID, image.Ref),
		Command:  []string{wire.GuestPath},
		Hostname: hostname,
		Labels:   sessionLabels(paths),
		Runtime:  profile.Runtime,
		Mounts:   slices.Concat(defaults, planned),
		Memory:   profile.Limits.Memory,
		CPUs:     profile.Limits.CPUs,
		PIDs:     profile.Limits.PIDs,
	}
}

// isGuestMount reports whether m is the guest or its lifeline, which every container needs.
func isGuestMount(m engine.Mount) bool {
	return m.Target == wire.GuestPath || m.Target == wire.LifelinePath
}

// sessionLabels returns the labels by which a session's containers are found after a crash.
func sessionLabels(paths session.Paths) map[string]string {
	return map[string]string{
		engine.SessionLabel: filepath.Base(paths.Dir),
		engine.StoreLabel:   filepath.Dir(paths.Dir),
	}
}

func scratchPath(paths session.Paths, name string) string {
	return filepath.Join(paths.Scratch(), name)
}
