package bench_test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// storeSession makes a finished session of the user's workspace, with an empty journal.
func storeSession(b *testing.B, u *harness.User) session.Paths {
	s, err := u.Store().Create(session.Meta{Kind: session.KindRun, Workspace: u.Workspace, Task: "a task"}, redact.Secrets{})
	if err == nil {
		err = s.End(nil)
	}
	must.Succeed(b, err)
	return s.Paths
}

func writeJournal(b *testing.B, path string, size int) {
	var line strings.Builder
	text := strings.Repeat("a line of what a long build prints\n", 30)
	must.Succeed(b, termtext.WriteJSON(&line, event.New(event.Output{ToolID: "1", Stream: event.Stdout, Text: text})))
	file, err := os.Create(path)
	must.Succeed(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	for range size/line.Len() + 1 {
		_, _ = w.WriteString(line.String()) // Flush reports a failure.
	}
	must.Succeed(b, w.Flush())
}

// BenchmarkLogs prints a journal of 500 MB. The target is under 50 MiB of memory.
func BenchmarkLogs(b *testing.B) {
	u := harness.New(b)
	writeJournal(b, storeSession(b, u).Journal(), 500e6)
	cmd := u.Command("logs")
	out, err := cmd.StdoutPipe()
	must.Succeed(b, err)
	began := time.Now()
	p := u.Start(cmd)
	// The peak is read while the last megabytes are still to come, and the process is there to be asked.
	if _, err := io.CopyN(io.Discard, out, 650e6); err != nil {
		b.Fatal(err)
	}
	peak := harness.PeakMiB(b, p.Process.Pid)
	_, _ = io.Copy(io.Discard, out)
	p.Wait().OK()
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(500/time.Since(began).Seconds(), "journal-MB/s")
}

// BenchmarkList lists 1,000 sessions with journals of 10 MB, against the same with none. It reads no journal, so the
// ratio is 1.
func BenchmarkList(b *testing.B) {
	u := harness.New(b)
	var all []session.Paths
	for range 1000 {
		all = append(all, storeSession(b, u))
	}
	list := func() time.Duration {
		var samples []time.Duration
		for range 9 {
			samples = append(samples, timed(func() { u.Run("ls").OK() }))
		}
		return median(samples)
	}
	without := list()
	writeJournal(b, all[0].Journal(), 10e6)
	for _, paths := range all[1:] {
		must.Succeed(b, os.Link(all[0].Journal(), paths.Journal()))
	}
	with := list()
	b.ReportMetric(millis(with), "ls-ms")
	b.ReportMetric(float64(with)/float64(without), "x-no-journals")
}
