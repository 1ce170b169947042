package runner

import (
	"context"
	"strings"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// pollSeconds is how long a read_job that would find nothing waits, unless the model says otherwise.
const pollSeconds = 10

// readJob waits a little for a job that has nothing to tell yet, which spares a model the turns that it would spend on
// polling.
func (s *Session) readJob(ctx context.Context, id string, args tools.ReadJob) (tools.Result, error) {
	result, err := s.RunTool(ctx, id, args)
	if err != nil || s.cfg.ForClient || args.WaitSeconds > 0 {
		return result, err
	}
	// After the job's state may come a note, such as of a limit that was hit. The model should have that at once.
	hasNote := strings.Count(result.Output, "\n") > 1
	if hasNote || !stillRunning(result) {
		return result, nil
	}
	args.WaitSeconds = pollSeconds
	result, err = s.RunTool(ctx, id, args)
	if stillRunning(result) {
		result.Output += "\nTo wait longer for its end, set wait_seconds."
	}
	return result, err
}

// stillRunning reports whether a read_job found its job silent and at work.
func stillRunning(result tools.Result) bool {
	state, silent := strings.CutPrefix(result.Output, wire.NoNewOutput)
	state, _, _ = strings.Cut(state, ":")
	return silent && strings.HasSuffix(state, " is running")
}

// waited reports whether a call was spent on waiting for a job. One that is at work may print the same line each time.
func waited(call chat.Call, result tools.Result) bool {
	args, _ := tools.Parse(call.Name, call.Args) // nil for an MCP server's tool
	read, is := args.(tools.ReadJob)
	if !is {
		return false
	}
	waitedInVain := read.WaitSeconds > 0 && strings.Contains(result.Output, wire.JobRunning(read.ID))
	return waitedInVain || stillRunning(result)
}
