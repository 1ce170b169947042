//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

// The statuses that a shell gives a program that did not start.
const (
	cannotRun = 126
	notFound  = 127
)

func (s *server) serveExec(stream *wire.Stream, toolID string, request wire.Exec) {
	p, status, err := s.start(toolID, request)
	if err != nil {
		reply(stream, nil, wire.Started{})
		line := fmt.Sprintf("sandbox: %.1000s\n", err.Error())
		sendExit(stream, wire.Frames{}.Add(wire.KindStderr, []byte(line)), status)
		return
	}
	defer p.Release()
	reply(stream, nil, wire.Started{PID: p.PID})
	var buffers [2]wire.Frames
	p.Copy(func(from process.Stream, data []byte) {
		buffers[from] = buffers[from][:0].Add(wire.KindStdout+wire.Kind(from), data)
		_ = stream.Send(buffers[from]) // what is printed after the command's end is dropped
	})
	if request.Stdin {
		go func() {
			stdin := stream.Conn()
			_, _ = io.Copy(p.Stdin, stdin) // a process need not read its input
			p.EndInput()
		}()
	}
	select {
	case <-p.Exited():
		p.Flush()
		s.monitor.Check()
		s.tracer.Flush()
		sendExit(stream, nil, p.Status())
	case <-stream.Context().Done():
		p.Stop(0)
	}
}

// start returns a process, or else an error and the status that a shell would give for it.
func (s *server) start(toolID string, request wire.Exec) (*process.Process, int, error) {
	spec := process.Spec{Dir: request.Dir, Stdin: request.Stdin, Terminal: request.Terminal, ToolID: toolID}
	for _, word := range request.Argv {
		spec.Argv = append(spec.Argv, string(word))
	}
	if len(spec.Argv) == 0 {
		return nil, notFound, errors.New("no command")
	}
	if spec.Argv[0] == wire.InteractiveShell {
		spec.Argv[0] = s.shell.Path
		if s.shell.Path == "" {
			return nil, notFound, errors.New("this image has no shell (bash or sh); choose another with --image")
		}
	}
	if !filepath.IsAbs(spec.Dir) {
		spec.Dir = filepath.Join(s.setup.Workspace, spec.Dir)
	}
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return nil, cannotRun, fmt.Errorf("%s: no such folder", spec.Dir)
	}
	env := s.env.unattended()
	if spec.Terminal != nil {
		env = s.env.attended()
	}
	env = env.With("PWD=" + spec.Dir).With(request.Env...)
	name := spec.Argv[0]
	spec.Env = env
	spec.Path = env.LookPath(name, spec.Dir)
	if spec.Path == "" {
		return nil, notFound, fmt.Errorf("%s: command not found", name)
	}
	p, err := s.monitor.Start(spec)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound, fmt.Errorf("%s: %w", name, err)
	case err != nil:
		return nil, cannotRun, fmt.Errorf("%s: %w", name, err)
	}
	return p, 0, nil
}

func sendExit(stream *wire.Stream, frames wire.Frames, status int) {
	if frames, err := frames.AddJSON(wire.KindExit, wire.Exit{Status: status}); err == nil {
		_ = stream.Send(frames)
	}
}

func (s *server) control(c wire.Control) {
	switch p := s.table.Find(c.PID); {
	case p == nil: // it has just ended
	case c.Resize != nil:
		p.Resize(*c.Resize)
	case c.Close == wire.KindStdout || c.Close == wire.KindStderr:
		p.CloseOutput(process.Stream(c.Close - wire.KindStdout))
	default:
		p.Signal(unix.SignalNum(c.Signal))
	}
}
