package realguest_test

import (
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

func timed(times int, do func()) float64 {
	begun := time.Now()
	for range times {
		do()
	}
	return float64(time.Since(begun).Microseconds()) / float64(times)
}

// BenchmarkCall compares a call with one byte's way to a bare `cat` and back.
func BenchmarkCall(b *testing.B) {
	const times = 300
	box, bare := start(b, options{}), startContainer(b, "", "cat")
	box.run("echo hello >a")
	for b.Loop() {
		echo := timed(times, func() {
			_, _ = bare.Write([]byte("x"))
			if _, err := bare.Read(make([]byte, 1)); err != nil {
				b.Fatal(err)
			}
		})
		read := timed(times, func() { harness.Has(b, box.call(tools.ReadFile{Path: "a"}), "hello") })
		b.ReportMetric(read, "µs/read")
		b.ReportMetric(timed(times, func() { harness.Has(b, box.run("true"), "Exit code: 0") }), "µs/command")
		b.ReportMetric(read/echo, "read/bare")
	}
}

// BenchmarkBulk compares the time of a large output with that over the engine's bare stream.
func BenchmarkBulk(b *testing.B) {
	const blocks, blockSize = 2048, 64 << 10
	dd := "dd if=/dev/zero bs=64k count=" + strconv.Itoa(blocks) + " 2>&-"
	box, bare := start(b, options{}), startContainer(b, "", sh("while read go; do "+dd+"; done")...)
	for b.Loop() {
		direct := timed(1, func() {
			_, _ = bare.Write([]byte("\n"))
			if _, err := io.CopyN(io.Discard, bare, blocks*blockSize); err != nil {
				b.Fatal(err)
			}
		})
		ours := timed(1, func() { box.exec(wire.Command{Argv: sh(dd), Stdout: io.Discard}, 0) })
		b.ReportMetric(blocks*blockSize/ours, "MB/s")
		b.ReportMetric(ours/direct, "time/bare")
	}
}
