package wire

import (
	"encoding/json"
	"time"
)

// Op is what the host opened a stream for. Its first frame is a Request. A stream that the guest opens starts with a
// [Client].
type Op string

// The operations, each with what the guest sends back.
const (
	// OpSetup comes first and once: a Hello, and then for the rest of the session the output of jobs, KindLog,
	// KindOOM, KindTrace, and a KindKillAll for each one that the host sends.
	OpSetup Op = "setup"
	// OpCall gives a command's KindStdout and KindStderr, any KindMedia, and a Reply. The host may send KindCancel.
	OpCall Op = "call"
	// OpPlan gives an EditPlan.
	OpPlan Op = "plan"
	// OpCommit gives a Reply.
	OpCommit Op = "commit"
	// OpContext gives a ContextFile for each file, and KindEnd.
	OpContext Op = "context"
	// OpExec gives a Started, KindStdout and KindStderr, and an Exit. The host sends stdin as a Conn does, and kills
	// the process by closing the stream.
	OpExec Op = "exec"
	// OpControl gives an empty Reply. It has a stream of its own so that it need not queue behind unread stdin.
	OpControl Op = "control"
	// OpDial gives a Reply, and unless that is an error the stream becomes a Conn.
	OpDial Op = "dial"
	// OpExpect adds a port to those of the Setup, and gives an empty Reply.
	OpExpect Op = "expect"
	// OpUseAuthorities ends the Setup's AuthoritiesIdle, and gives an empty Reply.
	OpUseAuthorities Op = "use_authorities"
	// OpHeartbeat makes the stream a Conn on which the guest sends back each byte.
	OpHeartbeat Op = "heartbeat"
	// OpList makes the stream a [Transfer], and gives an entry for all that is in [MirrorPath], without content.
	OpList Op = "list"
	// OpPush makes the stream a Transfer. The guest writes the host's entries, and answers their end with its own.
	OpPush Op = "push"
	// OpPull makes the stream a Transfer, and gives the entries that have changed. If there are any, the host answers
	// with an EntryEnd once it has written them. Without that they are given again.
	OpPull Op = "pull"
	// OpSurvey gives the Hello anew.
	OpSurvey Op = "survey"
)

// The most that one answer may hold.
const (
	MaxMedia        = 256
	MaxContextFiles = 256
)

// Request is an Op and the fields that it needs.
type Request struct {
	Op    Op              `json:"op"`
	Setup *Setup          `json:"setup,omitempty"`
	Tool  string          `json:"tool,omitempty"`
	Args  json.RawMessage `json:"args,omitempty"`
	Hash  string          `json:"hash,omitempty"`
	// ToolID is the call that the trace files the request's programs under.
	ToolID string `json:"tool_id,omitempty"`
	// MaxText lowers the limit on the bytes that a call reads from files.
	MaxText int          `json:"max_text,omitempty"`
	Context ContextQuery `json:"context,omitzero"`
	Exec    *Exec        `json:"exec,omitempty"`
	Control *Control     `json:"control,omitempty"`
	Port    int          `json:"port,omitempty"`
	Pull    Pull         `json:"pull,omitzero"`
}

// Reply is a tools.Result without its media.
type Reply struct {
	Output   string `json:"output,omitempty"`
	Error    string `json:"error,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}

// InteractiveShell stands for the shell that Hello names, as a command's first word.
const InteractiveShell = "(interactive shell)"

// Exec is a [Command] as it travels. Its words are bytes, because JSON strings would lose a file name that is not UTF-8.
type Exec struct {
	Argv     [][]byte `json:"argv"`
	Dir      string   `json:"dir,omitempty"`
	Env      []string `json:"env,omitempty"`
	Stdin    bool     `json:"stdin,omitempty"`
	Terminal *Size    `json:"terminal,omitempty"`
}

// Started names a process for a Control. PID is zero if it could not start.
type Started struct {
	PID int `json:"pid"`
}

// Exit is a process's status as a shell would give it.
type Exit struct {
	Status int `json:"status"`
}

// Control acts on a process that OpExec started.
type Control struct {
	PID int `json:"pid"`
	// Signal is a name such as SIGINT, since the numbers differ between systems.
	Signal string `json:"signal,omitempty"`
	Resize *Size  `json:"resize,omitempty"`
	// Close is KindStdout or KindStderr, when nobody reads that any more.
	Close Kind `json:"close,omitempty"`
}

// Timeout is how long a foreground command that asked for so many seconds may run. Zero is no limit, for both.
func (s Setup) Timeout(seconds float64) time.Duration {
	if seconds <= 0 {
		return s.CommandTimeout
	}
	if s.CommandTimeout > 0 && seconds >= s.CommandTimeout.Seconds() {
		return s.CommandTimeout
	}
	const year = 365 * 24 * 60 * 60 // so that the duration cannot overflow
	return max(time.Duration(min(seconds, year)*float64(time.Second)), time.Millisecond)
}

// JobWait is how long a read_job that asked for so many seconds waits.
func JobWait(seconds float64) time.Duration {
	const maxSeconds = 600
	return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
}
