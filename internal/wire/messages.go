// Package wire is the protocol between the host and the guest: multiplexed streams of bounded frames over the
// container's stdin and stdout. Both sides link it. The host distrusts every byte that it reads here.
package wire

import "time"

// Paths in every container. They stand at the root so that no workspace or mount of the user's lies beneath one.
const (
	GuestPath = "/sandbox-guest"
	HomePath  = "/sandbox-home"
	// LifelinePath is an empty file that the host keeps locked for as long as it wants the container.
	LifelinePath = "/sandbox-lifeline"
)

// Setup is the host's first message.
type Setup struct {
	Workspace string `json:"workspace"`
	// Env is laid over the image's variables for every process. It travels here so that no engine stores it.
	Env []string `json:"env,omitempty"`
	// Hidden lists the workspace's hidden paths, relative to it, so that the file tools can say why one is missing.
	Hidden []string `json:"hidden,omitempty"`
	// CommandTimeout is the longest that a foreground shell command may run; zero is no limit.
	CommandTimeout time.Duration `json:"command_timeout,omitempty"`
	// Memory and PIDs are the limits that were asked for, so that a result can name the one that was hit.
	Memory int64 `json:"memory,omitempty"`
	PIDs   int64 `json:"pids,omitempty"`
	// Authorities holds PEM certificates that processes should trust beside the image's own.
	Authorities []byte `json:"authorities,omitempty"`
	// AuthoritiesIdle says that no connection needs them yet. Node and Java, to which they are a cost, are not told.
	AuthoritiesIdle bool `json:"authorities_idle,omitempty"`
	// Probe is a path whose existence the guest reports, to show that the workspace is really mounted.
	Probe string `json:"probe,omitempty"`
	// Forwards are the destinations to which the same port of the container's localhost leads.
	Forwards []Destination `json:"forwards,omitempty"`
	// Ports are those that the policy names. Without the filter, the guest listens on them for each name.
	Ports []uint16 `json:"ports,omitempty"`
	// Services are the names that programs must reach without the proxy.
	Services []string `json:"services,omitempty"`
	// Guards are checked before anything runs, and watched from then on.
	Guards []Guard `json:"guards,omitempty"`
	// Trace asks for a KindTrace of each program. Watch, if it is set too, asks for more.
	Trace bool   `json:"trace,omitempty"`
	Watch *Watch `json:"watch,omitempty"`
	Zone  Zone   `json:"zone,omitzero"`
}

// Zone is the user's time zone: its name in the database of zones, and its rule as POSIX writes it. Either may be empty.
type Zone struct {
	Name string `json:"name,omitempty"`
	Rule string `json:"rule,omitempty"`
}

// Hello is the guest's answer to Setup.
type Hello struct {
	// Shell is the path of the shell that runs commands, or empty if the image has none.
	Shell string `json:"shell,omitempty"`
	// Programs are the well-known toolchains on the PATH, and Top is the start of the workspace's listing.
	Programs   []string `json:"programs,omitempty"`
	Top        []string `json:"top,omitempty"`
	ProbeFound bool     `json:"probe_found"`
	Limits     Limits   `json:"limits"`
	// Unfiltered says that the runtime refuses the guest's seccomp filter, as gVisor does.
	Unfiltered bool `json:"unfiltered,omitempty"`
	// Breach is the first of the guards that does not hold.
	Breach *Breach `json:"breach,omitempty"`
}

// Limits are those in force, read from the container's own cgroup. Zero means that none is seen.
type Limits struct {
	Memory int64   `json:"memory"`
	CPUs   float64 `json:"cpus"`
	PIDs   int64   `json:"pids"`
}

// EditPlan is what write_file or replace would do. Making it changes nothing.
type EditPlan struct {
	// Error is why the edit cannot be made, in words for the model.
	Error string `json:"error,omitempty"`
	// Excerpt is set beside Error when old_string matched nothing: the file, or the likeliest part of a large one,
	// from which a model can correct the fragment.
	Excerpt string `json:"excerpt,omitempty"`
	// Path is the file that would be written, with symlinks resolved.
	Path string `json:"path,omitempty"`
	// Diff is the whole change, as a unified diff.
	Diff string `json:"diff,omitempty"`
	// Hash stands for the path and content that the plan was made from. The write happens only while it holds.
	Hash string `json:"hash,omitempty"`
}

// ContextQuery asks for instruction files.
type ContextQuery struct {
	// Names are what such files are called.
	Names []string `json:"names,omitempty"`
	// Beside asks for those of the subfolders on the way to these paths. Without any, those at the top are meant.
	Beside []string `json:"beside,omitempty"`
}

// FallbackInstructions is read in a folder that has no other instruction file.
const FallbackInstructions = "CLAUDE.md"

// ContextFile is an instruction file as the container sees it.
type ContextFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// Problem says why there is no text.
	Problem string `json:"problem,omitempty"`
}
