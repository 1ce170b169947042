package harness

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
)

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// PeakMiB returns the most resident memory that a running process has had so far.
func PeakMiB(t testing.TB, pid int) float64 {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // An empty text fails the test below.
	return PeakMiBIn(t, string(status))
}

// PeakMiBIn is [PeakMiB] for the text of /proc/PID/status.
func PeakMiBIn(t testing.TB, status string) float64 {
	t.Helper()
	match := peakLine.FindStringSubmatch(status)
	if match == nil {
		t.Errorf("no peak in %q", status)
		return 0
	}
	kB, _ := strconv.ParseFloat(match[1], 64) // It is all digits.
	return kB / 1024
}
