// Package robust_test breaks the container and the engine under a session, through the binary and the Go API.
package robust_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Main(m) }

// waiting leaves a change, prints waitingSign, which is not in its own text, and runs on.
const (
	waiting     = "echo kept >note; echo up-$((1+1)); sleep 600"
	waitingSign = "up-2"
)

func command(text string) tools.RunShellCommand { return tools.RunShellCommand{Command: text} }

// lastResult returns what the model was last told of a call.
func lastResult(model *fakemodel.Server) string {
	result := model.LastRequest().Results()[0]
	return result.Output + result.Error
}

// keepsNote checks that the change that waiting makes is pending, and can be applied.
func keepsNote(u *harness.User) {
	u.T.Helper()
	if u.Exists("note") {
		u.T.Error("the change reached the folder before it was applied")
	}
	u.Run("diff").OK().Says("+kept")
	u.Run("apply").OK()
	harness.Has(u.T, u.Read("note"), "kept")
}
