//go:build linux

package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/environ"
	"github.com/sandbox/sandbox/tools/guest/internal/limits"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

// stopGrace is the time between asking a command to end and killing it.
const stopGrace = time.Second

// maxArgument is a little under the longest argument that Linux passes to a program.
const maxArgument = 120 << 10

// Shell runs the commands of one container.
type Shell struct {
	// Path is the shell's, or empty if the image has none.
	Path    string
	setup   wire.Setup
	env     func() environ.List
	monitor *limits.Monitor
	events  Sender
	spills  spills
	jobs    jobs
}

// New prefers bash, which is what models write for. The output of jobs goes to events.
func New(setup wire.Setup, env func() environ.List, monitor *limits.Monitor, events Sender) *Shell {
	s := &Shell{setup: setup, env: env, monitor: monitor, events: events, spills: spills{dir: environ.TempDir}}
	// Only absolute folders count: the workspace must not supply the shell.
	search := environ.List{"PATH=/bin:/usr/bin:/usr/local/bin:" + env().Get("PATH")}
	s.Path = search.LookPath("bash", "/")
	if s.Path == "" {
		s.Path = search.LookPath("sh", "/")
	}
	return s
}

// Run runs a command and streams its output to the caller. It returns the last of that for the caller to send ahead
// of the result. The end of ctx stops the command.
func (s *Shell) Run(ctx context.Context, toolID string, args tools.RunShellCommand, caller Sender) (wire.Frames, tools.Result) {
	if args.IsBackground && s.jobs.running() >= maxJobs {
		return nil, tools.Result{Error: fmt.Sprintf("%d jobs are running, which is the limit. End one with stop_job first.", maxJobs)}
	}
	p, err := s.start(toolID, args)
	if err != nil {
		return nil, wire.Failure(err)
	}
	off := func(collect *bool) bool { return collect != nil && !*collect }
	t := newTranscript(caller, &s.spills, [2]bool{off(args.CollectStdout), off(args.CollectStderr)})
	write := func(stream process.Stream, data []byte) { t.write(int(stream), data) }
	if args.IsBackground {
		timeout := wire.Setup{}.Timeout(args.TimeoutSeconds) // The profile's limit is for the foreground only.
		id, _ := s.adopt(args.Command, p, t, timeout)
		p.Copy(write)
		return nil, tools.Result{Output: fmt.Sprintf("Started job %d (pid %d). Use read_job for its output and stop_job to end it.", id, p.PID)}
	}
	p.Copy(write)
	return s.finish(ctx, args, p, t)
}

// finish waits for a foreground command. What that leaves running becomes a job.
func (s *Shell) finish(ctx context.Context, args tools.RunShellCommand, p *process.Process, t *transcript) (frames wire.Frames, result tools.Result) {
	timeout := s.setup.Timeout(args.TimeoutSeconds)
	var lines []string
	status := 0
	select {
	case <-p.Exited():
		status = p.Status()
		result.ExitCode = &status
		lines = append(lines, fmt.Sprintf("Exit code: %d", status))
	case <-after(timeout):
		p.Stop(stopGrace)
		lines = append(lines, fmt.Sprintf("The command timed out after %s and was ended. Use is_background for one that needs longer.", timeout))
	case <-ctx.Done():
		p.Stop(stopGrace)
		lines = append(lines, "The command was interrupted and ended.")
	}
	p.Flush()
	if p.Alive() {
		s.monitor.Settle()
	}
	lines = append(lines, s.monitor.Notes(status)...)
	output := t.take()
	if p.Alive() {
		var id int
		id, frames = s.adopt(args.Command, p, t, 0)
		lines = append(lines, fmt.Sprintf("It left processes running, as job %d. Use read_job for their output and stop_job to end them.", id))
	} else {
		output += t.take() // what came since, from processes that have ended too
		frames = t.handOver(s.events, 0)
		p.Release()
	}
	result.Output = output + strings.Join(lines, "\n")
	return frames, result
}

// after never fires for zero.
func after(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}

func (s *Shell) start(toolID string, args tools.RunShellCommand) (*process.Process, error) {
	if s.Path == "" {
		return nil, errors.New("this image has no shell (bash or sh), so commands cannot run; the file tools still work")
	}
	if strings.ContainsRune(args.Command, 0) {
		return nil, errors.New(`the command holds a NUL byte, which a shell cannot take; write it as \0 for printf`)
	}
	dir := args.DirPath
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.setup.Workspace, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; give an existing one as dir_path", dir)
	}
	command := args.Command
	if len(command) > maxArgument {
		var err error
		command, err = viaFile(command)
		if err != nil {
			return nil, fmt.Errorf("save the long command: %w", err)
		}
	}
	p, err := s.monitor.Start(process.Spec{
		Path: s.Path, Argv: []string{filepath.Base(s.Path), "-c", "--", command}, Dir: dir, Env: s.env().With("PWD=" + dir), ToolID: toolID,
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", s.Path, err)
	}
	return p, nil
}

// viaFile returns a short command that runs a long one.
func viaFile(command string) (string, error) {
	file, err := os.CreateTemp(environ.TempDir, "sandbox-command-*.sh")
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "rm -f %s; %s", file.Name(), command)
	return ". " + file.Name(), err
}
