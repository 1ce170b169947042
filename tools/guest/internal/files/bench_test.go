//go:build linux

package files

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

// BenchmarkGrep searches Go's source tree. Every pattern has fewer matches than our limit, so neither side can stop
// early, and both have to report the same number of lines.
func BenchmarkGrep(b *testing.B) {
	for _, c := range []struct{ name, pattern string }{
		{"literal", "ErrDeadlineExceeded"},
		{"no-match", "internal consistence"},
		{"ignore-case", "(?i)deadline exceeded"},
		{"alternatives", "ErrShortBuffer|SetLinger|mallocinit"},
		{"regex", `func \(\w+ \*\w+\) Close\w+\(`},
		{"regex-without-literal", `[a-z]{12}[0-9]{3}[A-Z]`},
	} {
		b.Run(c.name, func(b *testing.B) {
			againstRipgrep(b, tools.GrepSearch{Pattern: c.pattern}, []string{"--line-number", "-e", c.pattern}, func(ours string, theirs int) bool {
				return strings.Count(ours, "\n") == theirs || theirs == 0 && strings.HasPrefix(ours, "No line matches")
			})
		})
	}
}

// BenchmarkGlob lists Go's source tree. We count every match and print the first ones, sorted; ripgrep prints all.
func BenchmarkGlob(b *testing.B) {
	b.Run("all-go-files", func(b *testing.B) {
		againstRipgrep(b, tools.Glob{Pattern: "**/*.go"}, []string{"--files", "--type", "go"}, func(ours string, theirs int) bool {
			return strings.Contains(ours, " of "+strconv.Itoa(theirs)+" files")
		})
	})
	b.Run("against-unfiltered", func(b *testing.B) {
		againstRipgrep(b, tools.Glob{Pattern: "**/*.go"}, []string{"--files"}, func(ours string, theirs int) bool {
			return strings.Count(ours, ".go\n") == maxEntries && theirs > maxEntries
		})
	})
}

// againstRipgrep takes turns with ripgrep and reports the ratio of the median times. Ours runs in this process, as
// it does in the guest, so the time that ripgrep needs to start is taken off its side.
func againstRipgrep(b *testing.B, args tools.Args, flags []string, agree func(ours string, theirLines int) bool) {
	if _, err := exec.LookPath("rg"); err != nil {
		b.Skip("install ripgrep to compare with it")
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	must.Succeed(b, err)
	w := New(filepath.Join(strings.TrimSpace(string(goroot)), "src"), nil)
	ripgrep := func(flags ...string) (int, time.Duration) {
		cmd, start := exec.Command("rg", flags...), time.Now()
		cmd.Dir = w.workspace
		out, err := cmd.Output()
		if err != nil && cmd.ProcessState.ExitCode() != 1 { // 1 is no match
			b.Fatal(err)
		}
		return bytes.Count(out, []byte{'\n'}), time.Since(start)
	}
	var ours, theirs, startup []time.Duration
	for b.Loop() {
		for range 11 {
			start := time.Now()
			r := w.Call(b.Context(), args, 0)
			ours = append(ours, time.Since(start))
			lines, took := ripgrep(slices.Concat([]string{"--no-config", "--hidden", "--no-require-git"}, flags, []string{"."})...)
			_, idle := ripgrep("--version")
			theirs, startup = append(theirs, took), append(startup, idle)
			if !agree(r.Output, lines) {
				b.Fatalf("ripgrep printed %d lines, and we %d: %s%.300s", lines, strings.Count(r.Output, "\n"), r.Error, r.Output)
			}
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs)-median(startup), "rg-ms")
	b.ReportMetric(median(ours)/(median(theirs)-median(startup)), "x-rg")
}
