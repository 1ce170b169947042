package event

// Process and Caller resemble wire.Program and wire.Caller, and stay apart from them on purpose. These are stored, and
// must read the same in every later release. Those are what a guest claims, and may change with each release, since a
// host talks only to the guest that it brought.

// Process is a program that was started, or a count of those that the record had no room for.
type Process struct {
	// ID numbers the programs of one container. From is the program that started this one, or that it took the place of.
	ID   int `json:"id,omitempty"`
	From int `json:"from,omitempty"`
	PID  int `json:"pid"`
	// Parent is the pid of the nearest process above this one that has a record, or 1 for the guest.
	Parent int      `json:"parent"`
	Path   string   `json:"path,omitempty"`
	Argv   []string `json:"argv"`
	// Cut says that Argv is only the start of the arguments.
	Cut    bool   `json:"cut,omitempty"`
	Cwd    string `json:"cwd"`
	ToolID string `json:"tool_id"`
	// Unreadable says that the process kept the guest from reading its arguments.
	Unreadable bool `json:"unreadable,omitempty"`
	// Package and Script say what a package manager ran it for. Only a session with decoys has them.
	Package string `json:"package,omitempty"`
	Script  string `json:"script,omitempty"`
	// Omitted is set in a record that stands for so many programs, and describes none.
	Omitted int `json:"omitted,omitempty"`
}

// Caller names the Process that did something. It is zero if that is not known.
type Caller struct {
	ID      int    `json:"id"`
	PID     int    `json:"pid"`
	Program string `json:"program"`
}

// DecoyAction is what happened to a decoy.
type DecoyAction string

// The actions of a Decoy event.
const (
	DecoyRead DecoyAction = "read"
	DecoySent DecoyAction = "sent"
	// DecoyUnseen is a program that opened files while its memory could not be read. Any of them may be a decoy.
	DecoyUnseen DecoyAction = "unseen"
)

// Decoy is a worthless secret that was read or sent.
type Decoy struct {
	Action DecoyAction `json:"action"`
	// Name is a path such as ~/.aws/credentials, or a variable such as $NPM_TOKEN.
	Name    string `json:"name,omitempty"`
	Process Caller `json:"process,omitzero"`
	// Host is where it was sent, or the name that held it. Method and URL are set if it was in a request.
	Host   string `json:"host,omitempty"`
	Method string `json:"method,omitempty"`
	URL    string `json:"url,omitempty"`
	// Encoding lists the layers around it, outermost first, such as "base64, gzip". It is empty for plain text.
	Encoding string `json:"encoding,omitempty"`
}

// Persistence is a write to a place that outlasts a command.
type Persistence struct {
	// Path starts with ~/ or is relative to the workspace.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Process is known only in a session with decoys.
	Process Caller `json:"process,omitzero"`
}

// IsDetail reports whether a timeline shows the event only when it is asked for by kind.
func IsDetail(e Event) bool { return e.Process != nil || e.Persistence != nil }
