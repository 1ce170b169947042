// Package session keeps sessions on the host's disk: each one's facts, journal and conversation. Reading one needs no
// engine; it uses an engine only to remove what ended sessions have left there. What it stores came from models and
// containers, and stays hostile when it is read back.
package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// Kind says which command began a session.
type Kind string

// The kinds of session. `exec` and `shell` share one.
const (
	KindRun         Kind = "run"
	KindInteractive Kind = "interactive"
	KindExec        Kind = "exec"
	KindMCP         Kind = "mcp"
	KindLibrary     Kind = "library"
	KindSetup       Kind = "setup"
	KindAgent       Kind = "agent"
	// KindCheck is a clean copy for --check. It holds nothing of its own, is in no list, and goes when the check ends.
	KindCheck Kind = "check"
	// KindVet is a session of `sandbox vet`. It is granted nothing, and hands nothing on.
	KindVet Kind = "vet"
)

// Status says how a session stands.
type Status string

// The statuses. A session whose process died while Running reads as Interrupted.
const (
	Running     Status = "running"
	Done        Status = "done"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Meta is a session's facts, kept beside the journal so that listing sessions reads no journal.
type Meta struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Kind      Kind      `json:"kind"`
	Name      string    `json:"name,omitempty"`
	Workspace string    `json:"workspace"`
	Task      string    `json:"task"`
	Started   time.Time `json:"started"`
	// URL is the repository, with its #REF, of which Workspace is the session's own clone. It is empty for a folder.
	URL string `json:"url,omitempty"`
	// Batch is the path of the batch file that the session was an entry of.
	Batch string `json:"batch,omitempty"`
	// Opened is when the session's latest run began.
	Opened time.Time `json:"opened,omitzero"`
	// Updated is when the session was last opened or closed.
	Updated time.Time `json:"updated"`
	Status  Status    `json:"status"`
	Error   string    `json:"error,omitempty"`
	// Hint is the fix for Error, and ExitCode that of the command that held the session. See [Meta.Code].
	Hint     string `json:"hint,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	// Question is the title of the question that waits for `sandbox attach`, if one does.
	Question string `json:"question,omitempty"`
	// LatestCommand is the last that the user ran with `exec` or `shell`.
	LatestCommand string `json:"latest_command,omitempty"`
	Model         string `json:"model,omitempty"`
	// Agent names the last that `sandbox agent` ran in the session.
	Agent string `json:"agent,omitempty"`
	// ProfileRef is the name or file that Profile was loaded from. Profile has no values in Env.Set.
	ProfileRef string           `json:"profile_ref"`
	Profile    profiles.Profile `json:"profile"`
	// ProfileNamed says that the user named the profile for this session.
	ProfileNamed bool `json:"profile_named,omitempty"`
	// Trusted says whether the folder was trusted when the profile came into force.
	Trusted   bool       `json:"trusted"`
	Container *Container `json:"container,omitempty"`
	Response  string     `json:"response,omitempty"`
	Stats     Stats      `json:"stats"`
	// Changes are the files changed when the session last closed: pending in review, already made in live.
	Changes []Change `json:"changes,omitempty"`
	// Pending says that Changes are in the session's private copy, and not yet in the folder.
	Pending bool `json:"pending,omitempty"`
	// Commits says that the session has commits that have not come back.
	Commits bool `json:"commits,omitempty"`
	// Withheld says that it has changes that can never be applied.
	Withheld bool `json:"withheld,omitempty"`
	// Applied are the files that were pending once, and have been brought into the folder.
	Applied []Change `json:"applied,omitempty"`
	// Check is the verdict of the latest --check, if there was one.
	Check *Check `json:"check,omitempty"`
	// Discarded marks a session whose changes were thrown away, which `exec` does not continue.
	Discarded bool `json:"discarded,omitempty"`
	// Crashed says that the process died with the session open, so Changes may be out of date.
	Crashed bool `json:"-"`
}

// Source is what the user named: the URL, or else the folder.
func (m *Meta) Source() string { return cmp.Or(m.URL, m.Workspace) }

// Ref is what the user calls the session: its name, or else its id.
func (m Meta) Ref() string { return cmp.Or(m.Name, m.ID) }

// AddApplied notes files that have been brought into the folder. Each replaces an earlier entry of its path.
func (m *Meta) AddApplied(files []Change) {
	again := make(map[string]bool, len(files))
	for _, file := range files {
		again[file.Path] = true
	}
	earlier := slices.DeleteFunc(slices.Clone(m.Applied), func(c Change) bool { return again[c.Path] })
	m.Applied = slices.Concat(earlier, files)
}

// Container is what the session's latest container really got.
type Container struct {
	ID       string         `json:"id"`
	Engine   engine.Info    `json:"engine"`
	Image    string         `json:"image"`
	Mounts   []engine.Mount `json:"mounts"`
	Hidden   []string       `json:"hidden,omitempty"`
	Enforced wire.Limits    `json:"enforced"`
	// Warnings name the limits and guards that the engine did not apply.
	Warnings []string `json:"warnings,omitempty"`
	// Exit says how it ended, and is empty while it runs or if the host died first.
	Exit string `json:"exit,omitempty"`
}

// Stats counts a session's work.
type Stats struct {
	chat.Usage
	Turns     int   `json:"turns"`
	ToolCalls int   `json:"tool_calls"`
	Millis    int64 `json:"duration_ms"`
}

// Change is a changed file. Kind is "added", "modified" or "deleted".
type Change struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Risk says why a host would run the file without being asked.
	Risk string `json:"risk,omitempty"`
}

// Title shortens a task for a session's facts; the journal has all of it.
func Title(task string) string {
	const maxTitle = 2000
	return termtext.Clip(task, maxTitle)
}
