package batch_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/screen"
)

func TestEnterLeavesNoLineOfTheTableBehind(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", `
- {name: quick, command: "echo finished"}
- {name: slow, command: "echo started; sleep 600"}
`)
	terminal := screen.Start(u, 100, 24, "batch", "batch.yaml", "--jobs", "1")
	terminal.Until("the second entry runs", func() bool { return u.Printed("started") })
	terminal.Expect("1 running, 0 waiting")
	terminal.Type(strings.Repeat("\r", 3))
	u.Run("stop", "slow").OK()
	terminal.Wait()
	terminal.Expect("1 unfinished")
	harness.Has(t, terminal.Text(), "finished\n")
	harness.Lacks(t, terminal.Text(), "DOING", "running,")
	if !terminal.Restored() {
		t.Error("the terminal's modes were not restored")
	}
}
