// Package event defines what happens in a session. On the host, the terminal, the JSON output and the journal all read
// these events. Any string in one may come from the model or the container, so readers escape it before showing it.
//
// The JSON form is the journal's format and the output of `sandbox logs --json`: fields may be added, never changed.
package event

import (
	"encoding/json"
	"time"
)

// Kind names the one payload that an Event carries.
type Kind string

// The kinds of event.
const (
	KindMessage   Kind = "message"
	KindTool      Kind = "tool"
	KindApproval  Kind = "approval"
	KindOutput    Kind = "output"
	KindNetwork   Kind = "network"
	KindMCP       Kind = "mcp"
	KindProfile   Kind = "profile"
	KindContainer Kind = "container"
	KindService   Kind = "service"
	// These come of tracing a container's programs.
	KindProcess     Kind = "process"
	KindDecoy       Kind = "decoy"
	KindPersistence Kind = "persistence"
)

// Event is one entry of a session's timeline. Exactly the payload that Kind names is set.
type Event struct {
	Time      time.Time  `json:"time"`
	Kind      Kind       `json:"kind"`
	Message   *Message   `json:"message,omitempty"`
	Tool      *Tool      `json:"tool,omitempty"`
	Approval  *Approval  `json:"approval,omitempty"`
	Output    *Output    `json:"output,omitempty"`
	Network   *Network   `json:"network,omitempty"`
	MCP       *MCP       `json:"mcp,omitempty"`
	Profile   *Profile   `json:"profile,omitempty"`
	Container *Container `json:"container,omitempty"`
	Service   *Service   `json:"service,omitempty"`

	Process     *Process     `json:"process,omitempty"`
	Decoy       *Decoy       `json:"decoy,omitempty"`
	Persistence *Persistence `json:"persistence,omitempty"`
}

// Role says who a Message is from.
type Role string

// The roles of a Message. Notices and warnings are the program's own words.
const (
	RoleUser    Role = "user"
	RoleModel   Role = "model"
	RoleThought Role = "thought"
	RoleNotice  Role = "notice"
	RoleWarning Role = "warning"
)

// Message is a piece of the conversation, or a word to the user.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text"`
	// Delta marks a streamed fragment. The whole text follows in one more event, and only that one is recorded.
	Delta bool `json:"delta,omitempty"`
}

// Phase tells a tool's call from its result.
type Phase string

// The phases of a Tool event.
const (
	PhaseCall   Phase = "call"
	PhaseResult Phase = "result"
)

// Tool is a call or its result; ID pairs them.
type Tool struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Phase Phase  `json:"phase"`
	// Subject is the call in a few words: the path, the pattern, the URL or the exact command.
	Subject string          `json:"subject,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
	// ByUser marks a command that the user typed.
	ByUser bool `json:"by_user,omitempty"`
	// Joined marks the call of a command that the user ran from another terminal.
	Joined bool   `json:"joined,omitempty"`
	Output string `json:"output,omitempty"`
	Error  string `json:"error,omitempty"`
	// Diff is what an edit wrote.
	Diff     string `json:"diff,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Millis   int64  `json:"duration_ms,omitempty"`
}

// Decider says what settled an approval or a connection.
type Decider string

// The deciders.
const (
	ByUser       Decider = "user"       // answered the question
	BySession    Decider = "session"    // an earlier "always in this session"
	ByRemembered Decider = "remembered" // an earlier "always for this folder"
	ByFlag       Decider = "flag"       // --yes, or for a connection --allow-host
	ByRule       Decider = "rule"       // tools.allowed, tools.exclude, tools.core or a server's trust
	ByProfile    Decider = "profile"
	ByAgent      Decider = "agent"  // the file of the agent that `sandbox agent` runs
	ByClient     Decider = "client" // the confirmation of the MCP client that drives us
	ByGuard      Decider = "guard"  // a check that no answer overrides
	ByNobody     Decider = "nobody" // there was nobody to ask
)

// Approval is the gate's decision on a call.
type Approval struct {
	ToolID  string  `json:"tool_id"`
	Tool    string  `json:"tool"`
	Subject string  `json:"subject,omitempty"`
	Allowed bool    `json:"allowed"`
	By      Decider `json:"by"`
	Reason  string  `json:"reason,omitempty"`
}

// Stream names an output of a process.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Output is a piece of what a command or a background job printed, as valid UTF-8.
type Output struct {
	ToolID string `json:"tool_id,omitempty"`
	Job    int    `json:"job,omitempty"`
	Stream Stream `json:"stream"`
	Text   string `json:"text"`
}

// MCPState is what happened to an MCP server.
type MCPState string

// The states of an MCP event.
const (
	MCPStarted MCPState = "started"
	MCPStderr  MCPState = "stderr"
	MCPWarning MCPState = "warning"
	MCPFailed  MCPState = "failed"
	MCPExited  MCPState = "exited"
)

// MCP is an event of one server.
type MCP struct {
	Server string   `json:"server"`
	State  MCPState `json:"state"`
	Text   string   `json:"text,omitempty"`
}

// Profile is a profile coming into force. From is empty at a session's start.
type Profile struct {
	From    string   `json:"from,omitempty"`
	To      string   `json:"to"`
	Image   string   `json:"image,omitempty"`
	Session string   `json:"session,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Environment names what the session's home folder and ignored files came from, if anything.
	Environment string `json:"environment,omitempty"`
}

// ContainerState is what happened to the container.
type ContainerState string

// The states of a Container event.
const (
	ContainerStart ContainerState = "start"
	ContainerLog   ContainerState = "log"
	ContainerOOM   ContainerState = "oom"
	ContainerExit  ContainerState = "exit"
)

// Container is an event of the session's container.
type Container struct {
	State    ContainerState `json:"state"`
	ID       string         `json:"id,omitempty"`
	Engine   string         `json:"engine,omitempty"`
	Image    string         `json:"image,omitempty"`
	Text     string         `json:"text,omitempty"`
	ExitCode *int           `json:"exit_code,omitempty"`
}

// Cleared is the text of the notice that the model has forgotten all that came before.
const Cleared = "the conversation was cleared"

// Warning returns the text of an event that warns of something that went wrong and did not stop the session.
func (e Event) Warning() (text string, isWarning bool) {
	if e.Message == nil || e.Message.Role != RoleWarning {
		return "", false
	}
	return e.Message.Text, true
}
