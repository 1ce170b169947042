// Package wait lets a test wait for a condition, where a fixed sleep would be too short on a busy machine.
package wait

import (
	"testing"
	"time"
)

// Timeout bounds any one wait, and is reached only when something hangs.
const Timeout = 2 * time.Minute

const pollInterval = 10 * time.Millisecond

// Until returns when done is true, and ends the test if that takes longer than [Timeout].
// what completes the sentence "gave up waiting until".
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pollInterval)
	}
}
