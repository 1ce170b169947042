package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/moby/term"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/shell/termfilter"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
)

// streams shares the user's streams between the command, our own messages and questions.
type streams struct {
	opts     Options
	prompter *console.Prompter
	messages io.Writer
	// questions is a context that ends with the command, and takes any open question with it.
	questions    context.Context
	endQuestions context.CancelFunc
	// cooked is the terminal's state to go back to, while it is raw.
	cooked atomic.Pointer[term.State]
	// failure is a write to the user's streams that failed for another reason than a reader's leaving.
	failure error
	// midLine says that the command's output did not end a line.
	midLine atomic.Bool

	// mu is held for a write of the command's to the terminal, and for the whole of a question.
	mu     sync.Mutex
	screen termfilter.Screen
	// tty is the stream by which the command reaches the terminal, if any does.
	tty *os.File
}

func newStreams(opts Options) *streams {
	u := &streams{opts: opts, prompter: console.New()}
	u.questions, u.endQuestions = context.WithCancel(context.Background())
	u.messages = u.prompter.Guard(writerFunc(func(p []byte) (int, error) {
		if u.cooked.Load() == nil {
			return opts.Stderr.Write(p)
		}
		return withCarriageReturns(opts.Stderr).Write(p)
	}))
	return u
}

// Ask implements ask.Asker. The command can neither draw over the question nor leave it invisible.
func (u *streams) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(u.questions, cancel)()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.questions.Err() != nil {
		return ask.Answer{}, ask.ErrNobody
	}
	if u.tty != nil {
		// What lies below the cursor is erased, since it could pass for a part of the question.
		_, _ = u.tty.WriteString(u.screen.Legible() + ansi.EraseScreenBelow)
	}
	return u.prompter.Ask(ctx, q)
}

// attach gives cmd the user's streams: a terminal of its own if all three are one, and else pipes.
func (u *streams) attach(ctx context.Context, cmd *wire.Command, kill func()) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	context.AfterFunc(ctx, u.endQuestions)
	stdin := u.opts.Stdin
	cmd.Stdout, cmd.Stderr = u.output(u.opts.Stdout), u.output(u.opts.Stderr)
	switch {
	case !termtext.IsTerminal(stdin):
		cmd.Stdin = stdin
	case console.InBackground(stdin):
		// The command gets no input. The terminal would stop us if we read it, and the container would run on.
	case u.opts.NoTerminal || !termtext.IsTerminal(u.opts.Stdout) || !termtext.IsTerminal(u.opts.Stderr):
		cmd.Stdin = u.prompter.Input(ctx, stdin)
	default:
		state, err := term.MakeRaw(stdin.Fd())
		if err != nil {
			return fmt.Errorf("take over the terminal: %w", err)
		}
		u.cooked.Store(state)
		u.screen.Interactive = true
		cmd.Stdin = &escapeWatcher{keys: u.prompter.Input(ctx, stdin), kill: kill}
		cmd.Terminal = followSize(ctx, stdin)
		cmd.Stderr = withCarriageReturns(cmd.Stderr) // only the reason why it could not start
	}
	return nil
}

// detach leaves the terminal as it was found. Errors mean that it has gone.
func (u *streams) detach() {
	u.endQuestions()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.tty != nil {
		_, _ = u.tty.WriteString(u.screen.Reset())
	}
	if state := u.cooked.Swap(nil); state != nil {
		_ = term.RestoreTerminal(u.opts.Stdin.Fd(), state)
	}
}

// printLast prints our last words, if there are any, on a line of their own.
func (u *streams) printLast(text string) {
	if text != "" && u.midLine.Load() {
		text = "\n" + text
	}
	_, _ = io.WriteString(u.messages, text) // There is nowhere else to say it.
}

// output returns a writer of the command's output to file, which notes whether the last line has ended.
func (u *streams) output(file *os.File) io.Writer {
	return io.MultiWriter(u.passTo(file), writerFunc(func(p []byte) (int, error) {
		if len(p) > 0 {
			u.midLine.Store(p[len(p)-1] != '\n')
		}
		return len(p), nil
	}))
}

// passTo returns a writer to file. For a terminal it filters what is written, and for anything else it does not.
func (u *streams) passTo(file *os.File) io.Writer {
	if !termtext.IsTerminal(file) {
		return writerFunc(func(p []byte) (int, error) {
			n, err := file.Write(p)
			if err != nil && !errors.Is(err, syscall.EPIPE) {
				u.failure = err
			}
			return n, err
		})
	}
	u.tty = file
	filter := u.screen.Writer(file)
	return writerFunc(func(p []byte) (int, error) {
		u.mu.Lock()
		defer u.mu.Unlock()
		return filter.Write(p)
	})
}

// withCarriageReturns ends lines as a raw terminal needs.
func withCarriageReturns(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		_, err := w.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
		return len(p), err
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
