package link

import (
	"context"
	"fmt"
	"io"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// killed is the status of a command whose context ended.
const killed = 128 + int(syscall.SIGKILL)

// Exec implements [wire.Runner]. When ctx ends it returns 137 and the context's error. When a write to Stdout or
// Stderr fails, the process finds that pipe closed.
func (l *Link) Exec(ctx context.Context, cmd wire.Command) (int, error) {
	spec := wire.Exec{Dir: cmd.Dir, Env: cmd.Env, Stdin: cmd.Stdin != nil}
	for _, word := range cmd.Argv {
		spec.Argv = append(spec.Argv, []byte(word))
	}
	if cmd.Terminal != nil {
		spec.Terminal = &cmd.Terminal.Size
	}
	var started wire.Started
	stream, err := l.begin(ctx, wire.Request{Op: wire.OpExec, Exec: &spec, ToolID: cmd.ToolID}, &started)
	if err != nil {
		return killed, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()

	running, ended := context.WithCancel(ctx)
	defer ended()
	if cmd.Stdin != nil {
		go func() {
			stdin := stream.Conn()
			_, _ = io.Copy(stdin, cmd.Stdin) // either way there is no more input
			_ = stdin.CloseWrite()
		}()
	}
	if cmd.Signals != nil || cmd.Terminal != nil {
		go l.steer(running, started.PID, cmd)
	}
	status, err := l.relay(running, stream, started.PID, cmd)
	if err != nil {
		return killed, l.failure(ctx, err)
	}
	return status, nil
}

// relay copies output until the process ends.
func (l *Link) relay(ctx context.Context, stream *wire.Stream, pid int, cmd wire.Command) (int, error) {
	writers := map[wire.Kind]io.Writer{wire.KindStdout: cmd.Stdout, wire.KindStderr: cmd.Stderr}
	if cmd.Stderr == nil && cmd.Terminal != nil {
		writers[wire.KindStderr] = cmd.Stdout // for the reason why it could not start
	}
	for {
		frame, err := stream.Receive()
		if err != nil {
			return 0, err
		}
		w, isOutput := writers[frame.Kind]
		if !isOutput {
			return exitStatus(frame)
		}
		if w == nil {
			continue
		}
		if _, err := w.Write(frame.Payload); err != nil {
			writers[frame.Kind] = nil
			l.control(ctx, wire.Control{PID: pid, Close: frame.Kind})
		}
	}
}

// steer passes on signals and sizes until ctx ends.
func (l *Link) steer(ctx context.Context, pid int, cmd wire.Command) {
	onSignal := func(signal unix.Signal) { l.control(ctx, wire.Control{PID: pid, Signal: unix.SignalName(signal)}) }
	onResize := func(size wire.Size) { l.control(ctx, wire.Control{PID: pid, Resize: &size}) }
	cmd.Steer(ctx, onSignal, onResize)
}

// control sends a running process a signal, a new size or the end of a pipe. It has no error of its own: a failure ends the link, and Exec reports that.
func (l *Link) control(ctx context.Context, c wire.Control) {
	_ = l.ask(ctx, wire.Request{Op: wire.OpControl, Control: &c}, &wire.Reply{})
}

// exitStatus reads the frame that ends a process's stream.
func exitStatus(frame wire.Frame) (int, error) {
	var exit wire.Exit
	if err := frame.Decode(wire.KindExit, &exit); err != nil {
		return 0, err
	}
	if exit.Status < 0 || exit.Status > 255 {
		return 0, fmt.Errorf("%w: exit status %d", wire.ErrProtocol, exit.Status)
	}
	return exit.Status, nil
}
