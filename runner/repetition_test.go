package runner

import (
	"encoding/json"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

func TestRepetition(t *testing.T) {
	// Each letter is a step. Zero is never stopped.
	for steps, want := range map[string]int{
		"aaaaaa":               5,
		"xababababab":          11,
		"abcabcabcabcabc":      15,
		"aaaabaaaab":           0,
		"abcdabcdabcdabcdabcd": 0,
	} {
		var r repetition
		stopped := 0
		for i, name := range steps {
			_, stuck := r.see([]chat.Call{{Name: string(name)}}, []tools.Result{{}})
			if stuck != nil && stopped == 0 {
				stopped = i + 1
			}
		}
		if stopped != want {
			t.Errorf("%s: stopped at step %d, want %d", steps, stopped, want)
		}
	}
}

func TestOnlyWaitingForAJobIsNoRepetition(t *testing.T) {
	for _, c := range []struct {
		name, args, output string
		stopped            bool
	}{
		{"a silent job", `{"id": 1}`, "No new output.\nJob 1 is running: make", false},
		{"a job that repeats itself", `{"id": 1, "wait_seconds": 30}`, "still linking\nJob 1 is running: make", false},
		{"reads that do not wait", `{"id": 1}`, "still linking\nJob 1 is running: make", true},
		{"a job that has ended", `{"id": 1, "wait_seconds": 30}`, "No new output.\nJob 1 ended with exit code 0: make", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var (
				repeats repetition
				stuck   error
			)
			for range stopAfter {
				_, stuck = repeats.see([]chat.Call{{Name: "read_job", Args: json.RawMessage(c.args)}}, []tools.Result{{Output: c.output}})
			}
			if (stuck != nil) != c.stopped {
				t.Errorf("the task ended with %v", stuck)
			}
		})
	}
}
