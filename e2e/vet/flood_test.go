//go:build slow

package vet_test

import (
	"os/exec"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestReleaseAHundredThousandPrograms(t *testing.T) {
	u := newUser(t)
	const started = 100_000
	// The shell, seq and xargs are three of them.
	const script = "seq 99997 | xargs -n 1 -P 4 /bin/true"
	// Beside other tests, this takes longer than the harness gives a command.
	flood := exec.CommandContext(t.Context(), harness.Binary(), "exec", "--", "sh", "-c", script)
	flood.Dir, flood.Env = u.Workspace, u.Env
	u.Start(flood).Wait().OK()
	kept, omitted := 0, 0
	for _, p := range programs(u) {
		if p.ToolID != "" && p.Omitted == 0 {
			kept++
		}
		omitted += p.Omitted
	}
	if kept != 10_000 || kept+omitted != started {
		t.Errorf("the record keeps %d programs, and counts %d more", kept, omitted)
	}
}
