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

	"github.com/moby/term"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/shell/termfilter"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/wire"
)

// streams shares the user's streams between the command, our own messages and questions.
type streams struct {
	opts     Options
	prompter *console.Prompter
	messages io.Writer
	// attended ends with the command, and takes any open question with it.
	attended     context.Context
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
	c := &streams{opts: opts, prompter: console.New()}
	c.attended, c.endQuestions = context.WithCancel(context.Background())
	c.messages = c.prompter.Guard(writerFunc(func(p []byte) (int, error) {
		if c.cooked.Load() == nil {
			return opts.Stderr.Write(p)
		}
		return returning(opts.Stderr).Write(p)
	}))
	return c
}

// Ask implements ask.Asker. The command can neither draw over the question nor leave it invisible.
func (c *streams) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.attended, cancel)()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.attended.Err() != nil {
		return ask.Answer{}, ask.ErrNobody
	}
	if c.tty != nil {
		// What lies below the cursor is erased, since it could pass for a part of the question.
		_, _ = c.tty.WriteString(c.screen.Legible() + "\x1b[J")
	}
	return c.prompter.Ask(ctx, q)
}

// attach gives cmd the user's streams: a terminal of its own if all three are one, and else pipes.
func (c *streams) attach(ctx context.Context, cmd *wire.Command, kill func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	context.AfterFunc(ctx, c.endQuestions)
	stdin := c.opts.Stdin
	cmd.Stdout, cmd.Stderr = c.output(c.opts.Stdout), c.output(c.opts.Stderr)
	switch {
	case !isTerminal(stdin):
		cmd.Stdin = stdin
	case console.InBackground(stdin): // reading would stop us, with the container running on
	case c.opts.NoTerminal || !isTerminal(c.opts.Stdout) || !isTerminal(c.opts.Stderr):
		cmd.Stdin = c.prompter.Input(ctx, stdin)
	default:
		state, err := term.MakeRaw(stdin.Fd())
		if err != nil {
			return fmt.Errorf("take over the terminal: %w", err)
		}
		c.cooked.Store(state)
		c.screen.Interactive = true
		cmd.Stdin = &escapable{keys: c.prompter.Input(ctx, stdin), kill: kill}
		cmd.Terminal = followSize(ctx, stdin)
		cmd.Stderr = returning(cmd.Stderr) // only the reason why it could not start
	}
	return nil
}

// detach leaves the terminal as it was found. Errors mean that it has gone.
func (c *streams) detach() {
	c.endQuestions()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tty != nil {
		_, _ = c.tty.WriteString(c.screen.Reset())
	}
	if state := c.cooked.Swap(nil); state != nil {
		_ = term.RestoreTerminal(c.opts.Stdin.Fd(), state)
	}
}

// conclude prints our last words, if there are any, on a line of their own.
func (c *streams) conclude(text string) {
	if text != "" && c.midLine.Load() {
		text = "\n" + text
	}
	_, _ = io.WriteString(c.messages, text) // There is nowhere else to say it.
}

func (c *streams) output(file *os.File) io.Writer {
	return io.MultiWriter(c.passing(file), writerFunc(func(p []byte) (int, error) {
		if len(p) > 0 {
			c.midLine.Store(p[len(p)-1] != '\n')
		}
		return len(p), nil
	}))
}

func (c *streams) passing(file *os.File) io.Writer {
	if !isTerminal(file) {
		return writerFunc(func(p []byte) (int, error) {
			n, err := file.Write(p)
			if err != nil && !errors.Is(err, syscall.EPIPE) {
				c.failure = err
			}
			return n, err
		})
	}
	c.tty = file
	filter := c.screen.Writer(file)
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return filter.Write(p)
	})
}

// returning ends lines as a raw terminal needs.
func returning(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		_, err := w.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
		return len(p), err
	})
}

func isTerminal(file *os.File) bool { return term.IsTerminal(file.Fd()) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
