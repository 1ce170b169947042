package batch_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const pipedEntry = "- {name: a, workspace: one, command: cat name}\n"

func TestPathsOfABatchOnStdinStartAtTheCurrentFolder(t *testing.T) {
	u := newUser(t)
	u.Write("one/name", "first\n")
	for _, file := range []string{"-", "/dev/stdin"} {
		ran := u.Pipe(pipedEntry, "batch", file).OK()
		if got := byName(t, ran.Stdout)["a"].Response; got != "first\n" {
			t.Errorf("%s: the response is %q", file, got)
		}
	}
}

// This is what a shell makes of `sandbox batch <(...)`.
func TestABatchFileCanBeAPipe(t *testing.T) {
	u := newUser(t)
	u.Write("one/name", "first\n")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if _, err := writer.WriteString(pipedEntry); err != nil {
		t.Fatal(err)
	}
	cmd := u.Command("batch", "/dev/fd/3")
	cmd.ExtraFiles = []*os.File{reader}
	writer.Close()
	u.Start(cmd).Wait().OK().Says(`"response":"first\n"`)
}

func TestAPipedBatchHasTheSizeLimitOfAFile(t *testing.T) {
	u := newUser(t)
	tooLarge := pipedEntry + strings.Repeat("\n", textfile.MaxSize)
	u.Pipe(tooLarge, "batch", "-").Exits(2).Says("larger than 1 MiB")
}

func TestAnInterruptEndsTheWaitForASilentPipe(t *testing.T) {
	u := newUser(t)
	if err := syscall.Mkfifo(u.Path("entries"), 0o600); err != nil {
		t.Fatal(err)
	}
	batch := u.Start(u.Command("batch", "entries"))
	wait.Until(t, "the batch has opened the pipe", func() bool {
		// Without a reader, this fails at once.
		writer, err := os.OpenFile(u.Path("entries"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			t.Cleanup(func() { writer.Close() })
		}
		return err == nil
	})
	if err := batch.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	batch.Wait().Exits(130)
}
