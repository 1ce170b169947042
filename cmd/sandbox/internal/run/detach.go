package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner"
)

// Under --detach the command starts itself again. That second process, the holder, begins as an ordinary run in the
// foreground, so its first questions and errors reach the user. Once its container answers it prints the id, leaves the
// terminal, and tells the first process to exit.
const (
	// holderVariable marks the holder.
	holderVariable = "SANDBOX_DETACHED"
	// starterFD is the holder's end of a socket to the first process. One byte from the holder says that it has left the
	// terminal. If the socket ends before that, the other side has given up.
	starterFD = 3
)

// IsHolder reports whether this process was started by [Detach].
func IsHolder() bool { return os.Getenv(holderVariable) != "" }

// Detach starts the holder with this command line, and returns when it has left the terminal or failed.
func Detach(ctx context.Context, args []string, opts Options) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return Refuse(opts, fmt.Errorf("start a process for the task: %w", err))
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	ours, theirs := os.NewFile(uintptr(pair[0]), "holder"), os.NewFile(uintptr(pair[1]), "starter")
	defer ours.Close()
	holder := program.Self(args...)
	holder.Env = append(os.Environ(), holderVariable+"=1")
	holder.ExtraFiles = []*os.File{theirs}
	holder.Stdin, holder.Stdout, holder.Stderr = opts.Stdin, opts.Stdout, opts.Stderr
	err = holder.Start()
	_ = theirs.Close() // The holder has its own.
	if err != nil {
		return Refuse(opts, fault.New(fault.Startup, fmt.Errorf("start a process for the task: %w", err), "Leave --detach out, and use nohup."))
	}
	// At an interrupt, the end of the socket tells the holder to give up.
	defer context.AfterFunc(ctx, func() { _ = unix.Shutdown(pair[0], unix.SHUT_WR) })()
	if _, err := io.ReadFull(ours, make([]byte, 1)); err == nil {
		return nil // The holder has left the terminal.
	}
	err = holder.Wait()
	if holder.ProcessState != nil && holder.ProcessState.Exited() {
		return fault.Exit(holder.ProcessState.ExitCode()) // It has said why.
	}
	return Refuse(opts, fault.New(fault.Startup, fmt.Errorf("the task's process ended as it started: %w", err), ""))
}

// holder is the process that goes on in the background. It is the session's ask.Asker.
type holder struct {
	// starter is the socket to the first process.
	starter *os.File
	// asker is the terminal until the session is open, and from then on whoever attaches.
	asker atomic.Pointer[ask.Asker]
	left  atomic.Bool
}

// newHolder calls stop if the first process gives up before the holder has left the terminal.
func newHolder(terminal ask.Asker, stop func()) *holder {
	_ = os.Unsetenv(holderVariable) // It fails only for an empty name.
	unix.CloseOnExec(starterFD)
	h := &holder{starter: os.NewFile(starterFD, "starter")}
	h.asker.Store(&terminal)
	go func() {
		_, _ = io.Copy(io.Discard, h.starter) // Nothing comes but the end.
		if !h.left.Load() {
			stop()
		}
	}()
	return h
}

func (h *holder) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	return (*h.asker.Load()).Ask(ctx, q)
}

// leave waits for the container, prints the session's id, and lets go of the terminal.
func (h *holder) leave(ctx context.Context, s *runner.Session, out *output) error {
	questions, err := s.Questions()
	if err != nil {
		return err
	}
	h.asker.Store(&questions)
	if _, err := s.Ready(ctx); err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	if _, err := syscall.Setsid(); err != nil {
		return fmt.Errorf("leave the terminal: %w", err)
	}
	h.left.Store(true)
	meta := s.Record().Meta()
	if err := errors.Join(ctx.Err(), out.detached(meta.ID, meta.Ref())); err != nil {
		return err
	}
	// A caller that reads our output waits until every process has closed it.
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		if err := unix.Dup2(int(null.Fd()), fd); err != nil {
			return fmt.Errorf("leave the terminal: %w", err)
		}
	}
	_, _ = h.starter.Write([]byte{1}) // If the first process has gone, the id is printed all the same.
	return nil
}

// detached prints the id of a task that goes on in the background.
func (o *output) detached(id, ref string) (err error) {
	switch o.format {
	case Text:
		_, err = fmt.Fprintln(o.stdout, id)
	case JSON:
		err = termtext.WriteJSON(o.stdout, struct {
			SessionID string `json:"session_id"`
		}{id})
	case StreamJSON: // Its first line has the id.
	}
	fmt.Fprintf(o.stderr, "The task goes on in the background: %s follows it, and %s ends it\n",
		o.style.Cyan("sandbox attach "+ref), o.style.Cyan("sandbox stop "+ref))
	return err
}
