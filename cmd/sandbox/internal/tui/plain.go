package tui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/internal/session/ask"
)

// plain is the session on a terminal that cannot move its cursor: whole lines in, finished rows out.
type plain struct {
	*conversation
	opts     Options
	prompter *console.Prompter
	// terminal is held to print, to read, and for the whole of a question.
	terminal sync.Mutex
}

func runPlain(ctx context.Context, opts Options, v *conversation) error {
	// Here Ctrl-C is a signal, which ends the caller's context and must only end the turn.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	v.cfg.OnStop = stop
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	p := &plain{conversation: v, opts: opts, prompter: console.New()}
	var printer sync.WaitGroup
	defer printer.Wait()
	defer stop()
	printer.Go(func() {
		for {
			select {
			case <-v.out.Changed():
				p.print("")
			case <-ctx.Done():
				v.out.Close()
				return
			}
		}
	})
	err := interruptible(ctx, func(ctx context.Context) error { return v.open(ctx, p) })
	for err == nil {
		err = interruptible(ctx, p.turn)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func interruptible(ctx context.Context, do func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return do(ctx)
}

// turn reads an entry and carries it out. It returns io.EOF when the user leaves.
func (p *plain) turn(ctx context.Context) error {
	p.out.Resize(terminalWidth(p.opts.Stdout))
	p.print("\n> ")
	line, err := p.readLine(ctx)
	entry := command.Entry{Typed: line, Text: line}
	switch {
	case ctx.Err() != nil:
		p.print("\n/quit or Ctrl-D leaves.")
	case err != nil:
		return err
	case entry.Quits():
		return io.EOF
	case strings.TrimSpace(line) != "":
		p.do(ctx, entry)
	}
	return nil
}

// print writes the finished rows, and then some text.
func (p *plain) print(then string) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	p.flush(p.opts.Stdout)
	fmt.Fprint(p.opts.Stdout, then)
}

// readLine never stays in a read, which would take the answer to a background job's question for an entry.
func (p *plain) readLine(ctx context.Context) (string, error) {
	const pollInterval = 50 * time.Millisecond
	var line []byte
	for ctx.Err() == nil {
		if !console.HasInput(p.opts.Stdin, pollInterval) {
			continue
		}
		piece, err := p.readAvailable()
		line = append(line, piece...)
		if err != nil || bytes.HasSuffix(piece, []byte("\n")) {
			return strings.TrimRight(string(line), "\r\n"), err
		}
	}
	return "", ctx.Err()
}

// readAvailable returns what has been typed. That is nothing if a question took it while we waited for the terminal.
func (p *plain) readAvailable() ([]byte, error) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	if !console.HasInput(p.opts.Stdin, 0) {
		return nil, nil
	}
	buffer := make([]byte, 4<<10)
	n, err := p.opts.Stdin.Read(buffer)
	return buffer[:n], err
}

// Ask implements ask.Asker.
func (p *plain) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	p.flush(p.opts.Stdout)
	return p.prompter.Ask(ctx, q)
}
