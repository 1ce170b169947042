package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// Origin says who chose the profile.
type Origin string

// The origins, strongest first. Each reads well after "chosen by".
const (
	FromUser         Origin = "you, for this session"
	FromEnvironment  Origin = "SANDBOX_PROFILE"
	FromUse          Origin = "`sandbox profile use`"
	FromProject      Origin = "the project's settings"
	FromSettings     Origin = "your settings"
	FromOrganisation Origin = "the organisation's settings"
	FromDefault      Origin = "default"
)

func (r Resolved) folder() Folder { return Folder{Dirs: r.Dirs, Path: r.Workspace} }

// chooseProfile loads the profile of the strongest Origin that names one.
func (r *Resolved) chooseProfile(user, organisation settings.File) error {
	variable := os.Getenv("SANDBOX_PROFILE")
	switch {
	case r.flags.Profile != "":
		return r.loadProfile(r.folder().typedRef(r.flags.Profile), FromUser)
	case r.flags.Resumed != "":
		return r.loadPinned(trust.Choice{Ref: r.flags.Resumed}, FromUser, "Read the file, then name it again with --profile.")
	case variable != "":
		// The variable outlasts a change of folder, so a bare file name never means the repository's.
		if isBareFile(variable) {
			variable = filepath.Join(r.folder().profilesDir(), variable)
		}
		return r.loadProfile(r.folder().typedRef(variable), FromEnvironment)
	case r.record.Profile != nil:
		return r.loadPinned(*r.record.Profile, FromUse,
			"Choose again with `sandbox profile use NAME`, or forget the choice with `sandbox profile use --clear`.")
	case r.project.profileRef != "":
		r.ProfileRef, r.ProfileOrigin, r.Profile = r.project.profileRef, FromProject, r.project.profile
		return nil
	case user.Profile != "":
		return r.loadFromSettings(user, FromSettings)
	case organisation.Profile != "":
		return r.loadFromSettings(organisation, FromOrganisation)
	case r.Trusted:
		return r.loadProfile("standard", FromDefault)
	}
	return r.loadProfile("untrusted", FromDefault)
}

func (r *Resolved) loadProfile(ref string, origin Origin) (err error) {
	r.ProfileRef, r.ProfileOrigin = ref, origin
	r.Profile, err = profiles.Load(ref, r.folder().profilesDir())
	if err != nil && origin == FromEnvironment {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return err
}

func (r *Resolved) loadFromSettings(file settings.File, origin Origin) error {
	ref, err := refIn(file)
	if err == nil {
		err = r.loadProfile(ref, origin)
	}
	if err != nil {
		return fmt.Errorf("%s: profile: %w", file.Path, err)
	}
	return nil
}

// loadPinned loads a profile that was chosen earlier. Since then, `git pull` or a session may have rewritten those of
// its files that lie in the workspace. So each must still be as it was when the user chose it, or trusted it.
func (r *Resolved) loadPinned(choice trust.Choice, origin Origin, fix string) error {
	profile, files, err := r.folder().loadHashed(choice.Ref)
	if err != nil {
		return fault.New(fault.Usage, fmt.Errorf("the profile chosen earlier: %w", err), fix)
	}
	trusted := trust.Hash(r.project.files)
	for name, hash := range files {
		if hash != choice.Files[name] && hash != trusted[name] {
			return fault.New(fault.Usage, fmt.Errorf("the profile %s lies in the workspace, and may have changed since you chose it", name), fix)
		}
	}
	r.ProfileRef, r.ProfileOrigin, r.Profile = choice.Ref, origin, profile
	return nil
}

// WithProfile returns r under another profile that the user names. It keeps --image, --mount, --env and --credential,
// and drops --allow-host and --forward. Notices holds only what is new.
func (r Resolved) WithProfile(ref string) (Resolved, error) {
	old := r.Notices
	r.Notices = nil
	r.flags.AllowHosts = nil
	r.flags.Forward = nil
	if err := r.loadProfile(r.folder().typedRef(ref), FromUser); err != nil {
		return Resolved{}, fault.Default(fault.Usage, err)
	}
	if err := r.foldFlags(); err != nil {
		return Resolved{}, fault.Default(fault.Usage, err)
	}
	r.Notices = slices.DeleteFunc(r.Notices, func(notice string) bool { return slices.Contains(old, notice) })
	return r, nil
}
