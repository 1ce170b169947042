package policy

import (
	"errors"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// errNeedsFolder is for a command that was given a URL. It does not quote that, which may hold a password.
var errNeedsFolder = fault.New(fault.Usage, errors.New("this command needs a folder, and was given a URL"),
	"`run`, `exec`, `shell` and `vet` take a URL. It has no trust, settings or environment to keep.")

// openWorkspace finds the folder that the flags name. A URL's clone need not exist yet.
func openWorkspace(flags Flags) (Folder, error) {
	if flags.URL != nil {
		return NameFolder(flags.Workspace)
	}
	folder, err := OpenFolder(flags.Workspace)
	if err == nil && folder.Dirs.IsClone(folder.Path) {
		return Folder{}, fault.New(fault.Usage, errors.New("that folder is a session's own clone of a URL"),
			"Continue the session with --resume ID, or give the URL for a new clone.")
	}
	return folder, err
}

// foldURL fits a profile to a clone. There is no folder of the user's to change at once, and a credential for the
// repository's server is for the clone alone.
func (r *Resolved) foldURL() {
	if r.URL == nil {
		return
	}
	workspace := &r.Profile.Workspace
	if workspace.Mode == profiles.Live {
		workspace.Mode = profiles.Review
	}
	if workspace.Git == profiles.GitShared {
		workspace.Git = profiles.GitPrivate
	}
	coversServer := func(entry string) bool {
		rule, err := hostrule.Parse(entry)
		return err == nil && rule.Allows(r.URL.Server)
	}
	var kept []profiles.Credential
	r.cloneCredentials = nil
	for _, credential := range r.Profile.Credentials {
		otherHosts := slices.DeleteFunc(slices.Clone(credential.Hosts), coversServer)
		if len(otherHosts) < len(credential.Hosts) {
			r.cloneCredentials = append(r.cloneCredentials, credential)
			r.notice("%s is sent to %s for the clone only.", credential.Env, r.URL.Server.Rule())
		}
		if len(otherHosts) > 0 {
			credential.Hosts = otherHosts
			kept = append(kept, credential)
		}
	}
	r.Profile.Credentials = kept
}

// ForClone returns the policy of the container that clones r.URL, with an empty folder as its workspace. Of the
// session's profile it keeps the limits and the denied hosts. It reaches the URL's server, and the hosts of
// --allow-host, where that server may redirect it.
func (r Resolved) ForClone(empty string) Resolved {
	clone := r.forPreparation(empty, r.URL.Server.Rule().String())
	clone.Profile.Credentials = r.cloneCredentials
	// The clone runs in our own image: the profile's may lack git, and must not see the credential. The exceptions are the
	// host's own files, and a cluster, which cannot build our image.
	if r.Profile.Image == "host" || r.Engine == engine.Kubernetes {
		clone.Profile.Image = r.Profile.Image
	}
	return clone
}

// forPreparation returns the policy of a container that prepares something for a session. Its workspace is an empty folder,
// and read-only. It reaches the given hosts and those of --allow-host, and has no credential.
func (r Resolved) forPreparation(empty string, hosts ...string) Resolved {
	profile := profiles.Profile{
		Name:       r.Profile.Name,
		Runtime:    r.Profile.Runtime,
		Limits:     r.Profile.Limits,
		Kubernetes: r.Profile.Kubernetes,
		Workspace:  profiles.Workspace{Mode: profiles.ReadOnly, Git: profiles.GitPrivate},
		Network:    profiles.Network{Mode: profiles.NetworkAllowlist, Allow: slices.Concat(hosts, r.flagged), Deny: r.Profile.Network.Deny},
	}
	return Resolved{Dirs: r.Dirs, Workspace: empty, Engine: r.Engine, ProfileRef: r.ProfileRef, Profile: profile}
}

// ClonedFrom returns URL as text, or "" for a folder.
func (r Resolved) ClonedFrom() string {
	if r.URL == nil {
		return ""
	}
	return r.URL.String()
}
