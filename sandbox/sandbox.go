package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// Options are the command line's flags of the same names. What is left empty comes from the environment, the user's
// settings and the defaults, as it does there.
type Options struct {
	// Workspace is a folder, or a repository's https:// URL with an optional #REF. A URL is cloned for the session,
	// whose changes can then be read but not applied.
	Workspace string
	Profile   string
	Image     string
	Engine    string
	// AllowHosts has HOST[:PORT] entries, Env has NAME[=VALUE], and Mounts has SRC[:DST][:ro|rw].
	AllowHosts []string
	Env        []string
	Mounts     []string
	// Credentials has ENV@HOST entries. The container gets a placeholder in ENV, and requests to HOST get the value.
	Credentials []string
	// Publish has [HOSTPORT:]PORT entries, and Forward has ports.
	Publish         []string
	Forward         []string
	AllowBroadMount bool
	// Resume continues a stored session: its id, the start of that, or "latest". An id that no session has is an error
	// of the kind [Failed], and not [BadUsage]: the session may have been removed.
	Resume string
	// A new session starts from a copy of the folder's environment, which `sandbox setup` prepares. Setup prepares it
	// first if it is missing or out of date. Fresh starts from none, and From from the home folder and ignored files of
	// the session with this id.
	Setup, Fresh bool
	From         string
	// Events, if set, gets each event of the session, warnings included, one at a time. The session waits for it, so it
	// must not call the session. Those of the kinds process and persistence go only to the journal.
	Events func(Event)
}

// Event is one entry of a session's timeline. Its text may come from a model or a container: escape it before you show it.
//
// Every event has a Time and a Kind. Of these pointers, only the one that Kind names is set:
//
//	Message    Role and Text: a piece of the conversation, a notice or a warning
//	Tool       ID, Name, Subject and Phase ("call" or "result"); a result has Output, Error, Diff and ExitCode
//	Approval   ToolID, Allowed, By and Reason: the decision on a call
//	Output     ToolID or Job, Stream and Text: a piece of what a command printed
//	Network    Host, Allowed, By, Reason, Sent and Received: one connection
//	Container  State, Text and ExitCode: the container started, ended or ran out of memory
//	Service    Name, State and Text: the same for a service, and its output
//	MCP        Server, State and Text: the same for an MCP server
//	Profile    From, To and Changes: the session began, or switched its profile
//	Decoy      Action, Name and Host: a program read or sent a decoy
//
// The method Warning returns the text of a warning, and whether the event is one. An event's JSON form is what
// `sandbox logs --json` prints, and docs/logs.md has all of its fields.
type Event = event.Event

// Sandbox is a running session. Its methods may be called from any goroutine.
type Sandbox struct {
	session *Session
}

// Start returns a sandbox whose container answers. ctx bounds only the start. The session is stored like any other, so
// `sandbox diff`, `apply` and `logs` work on it.
func Start(ctx context.Context, opts Options) (*Sandbox, error) {
	s, err := Open(ctx, Config{Options: opts, Kind: session.KindLibrary})
	if err != nil {
		return nil, err
	}
	started := &Sandbox{session: s}
	_, err = s.Ready(ctx)
	switch {
	case err == nil:
		return started, nil
	case opts.Resume == "":
		return nil, errors.Join(err, s.Remove(ctx))
	default:
		return nil, errors.Join(err, started.close(ctx, err))
	}
}

// ID is the session's id.
func (s *Sandbox) ID() string { return s.session.record.Meta().ID }

// Call runs a tool in the container. A missing file or a failing command is in the result; an error means that the
// container or the engine broke, or that ctx ended. The two tools that need a model are refused.
func (s *Sandbox) Call(ctx context.Context, args tools.Args) (tools.Result, error) {
	if s.session.closed.Load() {
		return tools.Result{}, ErrClosed
	}
	ctx, cancel := s.session.WhileRecording(ctx)
	defer cancel()
	// The caller gets the tool's own result. The timeline's has secrets taken out, which would spoil a file written back.
	var outcome Outcome
	_, err := s.session.Recorded(ctx, userCall(args), func(id string) (_ Outcome, err error) {
		outcome, err = s.session.runUserCall(ctx, id, args)
		return outcome, err
	})
	// A command that was cut short has its output so far as the result, and no exit code.
	if err == nil && outcome.ExitCode == nil {
		err = ctx.Err()
	}
	return outcome.Result, cmp.Or(err, s.session.JournalError())
}

// Command is a program and its arguments; no shell reads them.
type Command struct {
	Argv []string
	// Dir is the workspace if it is empty.
	Dir string
	// Env has NAME=VALUE entries, which are laid over the session's variables. A command that holds a model's key or a
	// brokered credential, here or in Argv, is refused.
	Env []string
	// Each stream may be nil. What the program prints arrives unfiltered.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exec runs a program in the container, and returns its exit code as a shell would: 128 plus a fatal signal, or 127 for
// a program that is missing. The end of ctx kills it. An error means that it did not run to its end.
func (s *Sandbox) Exec(ctx context.Context, cmd Command) (int, error) {
	if s.session.closed.Load() {
		return 0, ErrClosed
	}
	if len(cmd.Argv) == 0 {
		return 0, fault.New(fault.Usage, errors.New("the command is empty"), "Put the program's name in Argv.")
	}
	return s.session.Exec(ctx, wire.Command{
		Argv: cmd.Argv, Dir: cmd.Dir, Env: cmd.Env,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
	})
}

// Changes returns a snapshot of what the session has changed so far. Close it.
func (s *Sandbox) Changes(ctx context.Context) (*Changes, error) {
	s.session.Workspace().Refresh(ctx)
	s.session.SaveCommits(ctx)
	review, err := s.session.Review(ctx)
	if err != nil {
		return nil, err
	}
	return &Changes{review: review}, nil
}

// Close ends the container and every process in it. Pending changes stay with the session. It can be called twice.
func (s *Sandbox) Close() error { return s.close(context.Background(), nil) }

// close ends the session, and records failure, if there is one, as how it ended.
func (s *Sandbox) close(ctx context.Context, failure error) error {
	summary, err := s.session.Stop(ctx)
	summary.closeChanges()
	return s.session.Close(ctx, cmp.Or(failure, err))
}
