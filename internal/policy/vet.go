package policy

import (
	"slices"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// ForVet returns the policy of `sandbox vet`, for one that was resolved with Flags.Stranger. It starts from the profile
// `untrusted`, and takes of r only what gives the container nothing: the image, the runtime, the cluster, the limits,
// the denied hosts and the hidden files. So nothing that a profile or a flag gains in future gets in unless it is named here.
func (r Resolved) ForVet() (Resolved, error) {
	profile, err := profiles.Load("untrusted", "")
	if err != nil {
		return Resolved{}, err
	}
	chosen := r.Profile
	profile.Name = "vet"
	profile.Description = ""
	profile.Decoys = true
	profile.Image = chosen.Image
	profile.Runtime = chosen.Runtime
	profile.Limits = chosen.Limits
	profile.Kubernetes = chosen.Kubernetes
	profile.Network = profiles.Network{Mode: profiles.NetworkAllowlist, Allow: []string{hostrule.Downloads}, Deny: chosen.Network.Deny}
	profile.Workspace.Hide = slices.Concat(profile.Workspace.Hide, chosen.Workspace.Hide)
	profile.Workspace.HideLocal = slices.Concat(profile.Workspace.HideLocal, chosen.Workspace.HideLocal)
	if chosen.Workspace.Git == profiles.GitNone {
		profile.Workspace.Git = profiles.GitNone
	}
	return Resolved{
		Dirs: r.Dirs, Workspace: r.Workspace, Engine: r.Engine, ProfileRef: "untrusted", ProfileOrigin: FromDefault, Profile: profile,
		URL: r.URL, cloneCredentials: r.cloneCredentials, flags: Flags{Stranger: true},
	}, nil
}
