package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

var errNoTask = errors.New("there is no task")

const (
	// stdinTimeout is how long a pipe may stay silent when there is a task without it.
	stdinTimeout = 3 * time.Second
	maxStdin     = 8 << 20
)

// readTask joins the task with what is piped in. gaveUp says that the pipe fell silent before it ended.
func readTask(ctx context.Context, task string, stdin *os.File) (full string, gaveUp bool, err error) {
	var piped []byte
	if !termtext.IsTerminal(stdin) {
		hasTask := strings.TrimSpace(task) != ""
		piped, gaveUp, err = readPipe(ctx, stdin, hasTask)
		if err != nil {
			return "", false, err
		}
	}
	// The decoder drops a byte order mark, follows one that says UTF-16, and replaces invalid bytes.
	piped, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), piped)
	if err != nil {
		return "", false, fmt.Errorf("read stdin: %w", err)
	}
	full = strings.TrimSpace(task + "\n\n" + string(piped))
	if full == "" {
		return "", false, fault.New(fault.Usage, errNoTask,
			`Give one, as in: sandbox run "make the tests pass", or pipe it in.`)
	}
	return full, gaveUp, nil
}

// noteOfStdin says how much stdin added to a task that was given as an argument. That can be a surprise: in a shell's
// `while read` loop, it is all the remaining lines.
func noteOfStdin(given, full string) string {
	given = strings.TrimSpace(given)
	added := strings.TrimSpace(strings.TrimPrefix(full, given))
	if given == "" || added == "" {
		return ""
	}
	return fmt.Sprintf("added %s (%s) from stdin to the task; </dev/null leaves stdin alone",
		termtext.Count(strings.Count(added, "\n")+1, "line"), termtext.Count(len(added), "byte"))
}

// readPipe reads stdin to its end. With mayGiveUp, it stops early once stdin has been silent for stdinTimeout.
func readPipe(ctx context.Context, stdin io.Reader, mayGiveUp bool) (all []byte, gaveUp bool, err error) {
	type piece struct {
		data []byte
		err  error
	}
	for {
		// A read cannot be called off, so one that we give up on is left to end with the process.
		read := make(chan piece, 1)
		go func() {
			data := make([]byte, 64<<10)
			n, err := stdin.Read(data)
			read <- piece{data[:n], err}
		}()
		var silence <-chan time.Time
		if mayGiveUp {
			silence = time.After(stdinTimeout)
		}
		select {
		case <-ctx.Done():
			return nil, false, ctx.Err()
		case <-silence:
			return all, true, nil
		case p := <-read:
			all = append(all, p.data...)
			switch {
			case len(all) > maxStdin:
				return nil, false, fault.New(fault.Usage, fmt.Errorf("stdin holds more than %d MiB", maxStdin>>20),
					"Put it in a file in the workspace, and name that in the task.")
			case errors.Is(p.err, io.EOF), errors.Is(p.err, syscall.EBADF): // nohup leaves a stdin that cannot be read.
				return all, false, nil
			case p.err != nil:
				return nil, false, fault.New(fault.Usage, fmt.Errorf("read stdin: %w", p.err), "Redirect it from /dev/null if it is not meant.")
			}
		}
	}
}
