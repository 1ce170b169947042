package policy

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

const organisationSettings = "/etc/sandbox/settings.json"

// Resolved is what a session runs with.
type Resolved struct {
	Dirs dirs.Dirs
	// Workspace is absolute and has no symlinks.
	Workspace string
	// URL is what Workspace is a clone of, or nil for a folder of the user's. A session makes the clone when it is launched.
	URL *giturl.URL
	// Trusted is false also for a trusted folder whose configuration has changed since.
	Trusted bool
	// ProfileRef is a name or an absolute path.
	ProfileRef    string
	ProfileOrigin Origin
	// Profile has the flags folded in.
	Profile profiles.Profile
	// Engine and Model are empty if nobody chose.
	Engine, Model string
	Rules         rules.Set
	// InstructionNames are what the workspace's instruction files are called.
	InstructionNames []string
	// MCPServers are sorted by name.
	MCPServers []MCPServer
	AllowBroad bool
	// Forwards are the ports of --forward.
	Forwards []uint16
	// Agent is nil unless the session runs another maker's.
	Agent *Agent
	// Notices tell the user what was ignored. They can quote hostile text.
	Notices []string

	flags Flags
	// flagged is what FlaggedHosts returns.
	flagged []string
	// record is what is remembered of the workspace, and saved the part of its saved flags that is in force.
	record trust.Record
	saved  trust.Saved
	// cloneCredentials are the credentials for the server of URL. They are taken out of Profile, since only the clone may use them.
	cloneCredentials []profiles.Credential
	// servers are the MCP servers as they were written, before any variable is expanded.
	servers []MCPServer
	// project is empty unless exactly its content is trusted.
	project project
}

// Resolve works out a session's policy from the flags, the environment and the settings. It changes no file. Its errors
// are of the kind [fault.Usage].
func Resolve(flags Flags) (Resolved, error) {
	r, err := resolve(flags, organisationSettings)
	if err != nil {
		return r, fault.Default(fault.Usage, err)
	}
	r.distrustPrograms()
	return r, nil
}

// distrustPrograms keeps the host from running anything in the folders that the session would be given to write.
func (r Resolved) distrustPrograms() {
	// A command such as doctor may be run in the home folder, which is no workspace unless the user insists.
	if r.AllowBroad || !dirs.Within(r.Workspace, r.Dirs.Home) {
		program.Distrust(r.Workspace)
	}
	for _, m := range r.Profile.Mounts {
		if m.Writable {
			program.Distrust(m.Source)
		}
	}
}

func resolve(flags Flags, organisationPath string) (Resolved, error) {
	folder, err := openWorkspace(flags)
	if err != nil {
		return Resolved{}, err
	}
	r := Resolved{Dirs: folder.Dirs, Workspace: folder.Path, URL: flags.URL, AllowBroad: flags.AllowBroad, flags: flags}
	organisation, err := settings.Load(organisationPath)
	if err != nil {
		return Resolved{}, err
	}
	user, err := settings.Load(folder.UserSettings())
	if err != nil {
		return Resolved{}, err
	}
	if err := r.admitProject(folder); err != nil {
		return Resolved{}, err
	}
	r.Engine = cmp.Or(flags.Engine, os.Getenv("SANDBOX_ENGINE"))
	if !slices.Contains([]string{"", engine.Docker, engine.Podman, engine.Containerd, engine.Kubernetes}, r.Engine) {
		return Resolved{}, fault.New(fault.Usage, fmt.Errorf("there is no engine %q", r.Engine),
			"Give --engine or SANDBOX_ENGINE one of docker, podman, containerd and kubernetes.")
	}
	r.Model = cmp.Or(flags.Model, os.Getenv("SANDBOX_MODEL"), user.Model, organisation.Model)
	levels := []level{{ScopeOrganisation, organisation}, {ScopeUser, user}, {ScopeProject, r.project.settings}}
	r.mergeRules(levels)
	r.mergeServers(levels)
	r.mergeInstructionNames(levels)
	if err := r.chooseProfile(user, organisation); err != nil {
		return Resolved{}, err
	}
	if err := r.foldFlags(); err != nil {
		return Resolved{}, err
	}
	return r, r.checkSave()
}

func (r *Resolved) notice(format string, args ...any) {
	r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
}
