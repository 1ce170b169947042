package run_test

import (
	"encoding/json"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newUser(t *testing.T) *harness.User {
	t.Parallel()
	return harness.New(t)
}

// outcome is the object of `-o json`, as a script would declare it.
type outcome struct {
	SessionID string `json:"session_id"`
	Model     string
	Response  string
	Stats     struct {
		Turns       int
		ToolCalls   int `json:"tool_calls"`
		TotalTokens int `json:"total_tokens"`
	}
	Changes []struct{ Path, Kind string }
	Error   *struct {
		Type, Message string
		Code          int
	}
}

func decode(t *testing.T, r harness.Result) (o outcome) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &o); err != nil {
		t.Fatalf("%v: %s", err, r)
	}
	return o
}
