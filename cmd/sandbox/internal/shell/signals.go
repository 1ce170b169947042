package shell

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/hangup"
	"github.com/sandbox/sandbox/internal/wire"
)

// A command can ignore what it is sent, so the user has ways to insist.
const (
	// termGrace is how long a command may outlive SIGTERM or SIGHUP.
	termGrace = 10 * time.Second
	// killAfter is the number of interrupts, or of presses of escapeKey in a row, that kills it.
	killAfter = 3
	escapeKey = 0x1d // Ctrl-]
)

// forwardSignals returns the signals that this process gets until ctx ends.
func forwardSignals(ctx context.Context, kill func()) <-chan syscall.Signal {
	in, out := make(chan os.Signal, 8), make(chan syscall.Signal, 8)
	signal.Notify(in, hangup.With(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)...)
	go func() {
		defer signal.Stop(in)
		interrupts := 0
		for {
			select {
			case <-ctx.Done():
				return
			case s := <-in:
				switch s {
				case syscall.SIGTERM, syscall.SIGHUP:
					time.AfterFunc(termGrace, kill)
				case syscall.SIGINT:
					interrupts++
					if interrupts == killAfter {
						kill()
					}
				}
				select {
				case out <- s.(syscall.Signal):
				default: // The command is not taking them. Signals do not queue, so this one is dropped.
				}
			}
		}
	}()
	return out
}

// followSize returns the terminal's size, and its changes until ctx ends.
func followSize(ctx context.Context, tty *os.File) *wire.Terminal {
	size := func() wire.Size {
		width, height := console.Size(tty)
		return wire.Size{Columns: uint16(width), Rows: uint16(height)}
	}
	changed, sizes := make(chan os.Signal, 1), make(chan wire.Size)
	signal.Notify(changed, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(changed)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-changed:
				select {
				case sizes <- size():
				case <-ctx.Done():
				}
			}
		}
	}()
	return &wire.Terminal{Size: size(), Resize: sizes}
}

// escapeWatcher watches the keys of a raw terminal, where Ctrl-C is only a byte for the command to ignore.
type escapeWatcher struct {
	keys    io.Reader
	kill    func()
	presses int
}

func (e *escapeWatcher) Read(p []byte) (int, error) {
	n, err := e.keys.Read(p)
	for _, key := range p[:n] {
		if key != escapeKey {
			e.presses = 0
			continue
		}
		e.presses++
		if e.presses == killAfter {
			e.kill()
		}
	}
	return n, err
}
