package run_test

import (
	"encoding/json"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newUser(t *testing.T) *harness.User {
	t.Parallel()
	return harness.New(t)
}

func shell(command string) fakemodel.Step {
	return fakemodel.Use(tools.RunShellCommand{Command: command})
}

// results returns every result that the model was sent, in order.
func results(model *fakemodel.Server) []chat.Result {
	var all []chat.Result
	for _, request := range model.Requests() {
		all = append(all, request.Results()...)
	}
	return all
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
