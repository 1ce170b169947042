package console

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// terminal is the controlling terminal, in line mode for the length of one question.
type terminal struct {
	*os.File
	before unix.Termios
}

// InBackground reports whether another job has the terminal, as after `sandbox batch FILE &`.
func InBackground(tty *os.File) bool {
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}

// Size returns a terminal's size in cells, or 80 by 24 if it does not tell.
func Size(tty *os.File) (width, height int) {
	size, err := unix.IoctlGetWinsize(int(tty.Fd()), unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 || size.Row == 0 {
		return 80, 24
	}
	return int(size.Col), int(size.Row)
}

// SetEcho says whether the terminal shows what is typed, and reports whether that changed anything. For a job in the
// background it does nothing.
func SetEcho(tty *os.File, on bool) (changed bool) {
	mode, err := foregroundMode(tty)
	if err != nil {
		return false
	}
	if isOn := mode.Lflag&unix.ECHO != 0; isOn == on {
		return false
	}
	mode.Lflag ^= unix.ECHO
	return unix.IoctlSetTermios(int(tty.Fd()), setTermios, mode) == nil
}

// foregroundMode returns the terminal's mode, for us to change. It fails unless we are the foreground job: the terminal
// would stop any other that tries, and its containers would run on.
func foregroundMode(tty *os.File) (*unix.Termios, error) {
	fd := int(tty.Fd())
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return nil, err
	}
	if group != unix.Getpgrp() {
		return nil, errors.New("not the terminal's foreground job")
	}
	return unix.IoctlGetTermios(fd, getTermios)
}

// takeTerminal puts the terminal in line mode, and drops what was typed so far.
func takeTerminal(file *os.File) (*terminal, error) {
	mode, err := foregroundMode(file)
	if err != nil {
		return nil, err
	}
	t := &terminal{File: file, before: *mode}
	mode.Iflag |= unix.ICRNL
	mode.Oflag |= unix.OPOST | unix.ONLCR
	mode.Lflag |= unix.ICANON | unix.ECHO
	return t, unix.IoctlSetTermios(int(file.Fd()), setTermiosAndFlush, mode)
}

func (t *terminal) restore() { _ = unix.IoctlSetTermios(int(t.Fd()), setTermios, &t.before) }

// closed tells a terminal that has gone from Ctrl-D, since a read ends the same way for both.
func (t *terminal) closed() bool {
	_, err := unix.IoctlGetInt(int(t.Fd()), unix.TIOCGPGRP)
	return err != nil
}

func (t *terminal) size() screen {
	width, height := Size(t.File)
	return screen{width: width, height: height}
}

// readLine returns one line: in line mode a read gives no more.
func (t *terminal) readLine(ctx context.Context) (string, error) {
	if err := awaitInput(ctx, t.File); err != nil {
		return "", err
	}
	const longestLine = 4096 // what the kernel keeps of a line
	line := make([]byte, longestLine)
	n, err := t.Read(line)
	return strings.TrimSpace(string(line[:n])), err
}

// awaitInput returns when there is something to read, or ctx has ended.
func awaitInput(ctx context.Context, file *os.File) error {
	const pollInterval = 50 * time.Millisecond
	for ctx.Err() == nil {
		if HasInput(file, pollInterval) {
			break
		}
	}
	return ctx.Err()
}

// HasInput reports whether a read would return at once, be it with an error. It uses select, the one call that can
// wait for a terminal on macOS too.
func HasInput(file *os.File, wait time.Duration) bool {
	fd := int(file.Fd())
	if fd < 0 || fd >= unix.FD_SETSIZE {
		return true
	}
	var set unix.FdSet
	set.Set(fd)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	n, err := unix.Select(fd+1, &set, nil, nil, &timeout)
	failed := err != nil && !errors.Is(err, unix.EINTR)
	return n > 0 || failed
}
