package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/project"
)

// EnvironmentState is how a folder's environment stands for a session. It is for this module's commands only.
type EnvironmentState struct {
	// Record is empty if there is none that can be read.
	Record environment.Record
	// Missing says that the folder has no environment.
	Missing bool
	// Wanted says that `sandbox setup` would know what to run.
	Wanted bool
	// Skipped says why the environment cannot be used, or is empty.
	Skipped string
	// Outdated says why it should be made again, or is empty.
	Outdated string
}

// CheckEnvironment compares a folder's environment with a policy, an image and the lock files. It does not look at the
// environment's own files. It is for this module's commands only.
func CheckEnvironment(resolved policy.Resolved, image images.Image) EnvironmentState {
	record, err := environment.In(resolved.Dirs.State).Read(resolved.Workspace, resolved.ProfileRef)
	found := project.Detect(resolved.Workspace)
	state := EnvironmentState{Record: record, Wanted: len(found)+len(resolved.Profile.Setup) > 0}
	switch {
	case errors.Is(err, environment.ErrNone):
		state.Missing = true
	case err != nil:
		state.Skipped = err.Error()
	case record.ImageID != imageID(image) && record.Image == image.Name && image.IsHost():
		state.Skipped = "it was made with other toolchains of your home folder"
	case record.ImageID != imageID(image) && record.Image == image.Name:
		state.Skipped = "it was made for an earlier build of the image " + record.Image
	case record.ImageID != imageID(image):
		state.Skipped = "it was made for the image " + record.Image
	case loosens(record.Profile, resolved.Profile):
		state.Skipped = "this session is given more than its set-up was, whose code may have left traps there"
	case record.Given == "" && !slices.Equal(record.Profile.Setup, resolved.Profile.Setup):
		state.Outdated = "the profile's `setup` changed"
	default:
		if changed := record.Locks.Changed(found.Digests(resolved.Workspace)); len(changed) > 0 {
			state.Outdated = strings.Join(changed, ", ") + " changed"
		}
	}
	return state
}

// imageID tells images apart. The image host is this machine and its toolchains, whichever other folders are mounted.
func imageID(image images.Image) string {
	if image.IsHost() {
		words := []string{image.Name}
		for _, t := range image.Toolchains {
			words = append(words, t.Root)
		}
		return strings.Join(words, " ")
	}
	return strings.TrimPrefix(cmp.Or(image.ID, image.Ref), "sha256:")
}

// Usable reports whether a session starts from the environment.
func (e EnvironmentState) Usable() bool { return !e.Missing && e.Skipped == "" }

// Advice returns a line with the command that prepares the environment, or "" if there is no need.
func (e EnvironmentState) Advice(cfg Config) string {
	command := SetupCommand(cfg, e.Record.Given)
	switch {
	case e.Missing && e.Wanted:
		return fmt.Sprintf("this folder has no environment; `%s` installs its dependencies once, for every later session", command)
	case e.Skipped != "":
		return fmt.Sprintf("the environment is not used: %s; `%s` makes a new one", e.Skipped, command)
	case e.Outdated != "":
		return fmt.Sprintf("%s since the environment was made; `%s` brings it up to date", e.Outdated, command)
	}
	return ""
}

// SetupCommand returns the command line that prepares an environment for sessions with these flags. It is for this
// module's commands only.
func SetupCommand(cfg Config, given string) string {
	argv := []string{"sandbox", "setup"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				argv = append(argv, flag, value)
			}
		}
	}
	add("-C", cfg.Workspace)
	add("--profile", cfg.Profile)
	add("--engine", cfg.Engine)
	add("--image", cfg.Image)
	add("--mount", cfg.Mounts...)
	add("--credential", cfg.Credentials...)
	if cfg.AllowBroadMount {
		argv = append(argv, "--allow-broad-mount")
	}
	if cfg.NoSaved {
		argv = append(argv, "--no-saved")
	}
	for _, entry := range cfg.Env {
		// A variable with a value loosens nothing, and its value may be a secret.
		if !strings.Contains(entry, "=") {
			add("--env", entry)
		}
	}
	add("--", given)
	return Quote(argv)
}
