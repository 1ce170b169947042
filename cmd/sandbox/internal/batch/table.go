package batch

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
)

// table keeps some lines at the bottom of a terminal, and draws them again in place. It takes text that is escaped.
//
// Between two drawings the cursor rests at the table's start, and erasing goes from there down. So the table goes
// whole, however many rows a resized terminal has broken it into.
type table struct {
	out *os.File
	// echoOff says that we have turned the terminal's echo off, since an echoed Enter would move the cursor.
	echoOff bool
}

// draw puts lines that stay in the table's place, and the table beneath them. It cuts the table to the screen's size,
// since the cursor could not find its way back over a line that wraps or scrolls away.
func (t *table) draw(staying, rows []string, footer string) {
	var b strings.Builder
	for _, line := range staying {
		b.WriteString(line + "\n")
	}
	if console.InBackground(t.out) {
		// The lines at the bottom are the shell's now.
		fmt.Fprint(t.out, b.String())
		return
	}
	if console.SetEcho(t.out, false) {
		t.echoOff = true
	}
	width, height := console.Size(t.out)
	const footerAndLastLine = 2
	rows = rows[:min(len(rows), max(height-footerAndLastLine, 0))]
	rows = append(rows, footer)
	for _, line := range rows {
		b.WriteString(ansi.Truncate(line, width-1, "…") + "\n")
	}
	fmt.Fprint(t.out, eraseFromCursor+b.String()+ansi.CursorUp(len(rows)))
}

// eraseFromCursor erases the cursor's line and all below it.
const eraseFromCursor = "\r" + ansi.EraseScreenBelow

// erase takes the table away, and leaves the terminal as it was found.
func (t *table) erase() {
	if !console.InBackground(t.out) {
		fmt.Fprint(t.out, eraseFromCursor)
	}
	if t.echoOff {
		console.SetEcho(t.out, true)
		t.echoOff = false
	}
}

// catchSuspend returns a channel that gets each Ctrl-Z, so that the table can go before the shell prints over it. A
// process that leads its terminal's session, as under `ssh -t`, has no shell to continue it, and ignores Ctrl-Z as ever.
func catchSuspend() <-chan os.Signal {
	suspended := make(chan os.Signal, 1)
	if session, err := unix.Getsid(0); err == nil && session != unix.Getpgrp() {
		signal.Notify(suspended, syscall.SIGTSTP)
	}
	return suspended
}

// suspend erases the table, and stops the process until the shell continues it.
func (t *table) suspend() {
	t.erase()
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // A process may always signal itself.
}
