package batch_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// The script runs as the example has it, on the image `host`, with a project whose tests the task must mend.
func TestTheScriptOfTheGitHubActionsExample(t *testing.T) {
	u := newUser(t)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	must.Succeed(t, yaml.Unmarshal([]byte(u.Read(filepath.Join(harness.Checkout(), "examples/github-actions/sandbox.yml"))), &workflow))
	var script string
	for _, step := range workflow.Jobs["task"].Steps {
		if step.Name == "Carry out the task" {
			script = step.Run
		}
	}
	u.Write("package.json", `{"name": "p", "version": "1.0.0", "scripts": {"test": "test -f fixed"}}`)
	u.Write("package-lock.json", `{"name": "p", "version": "1.0.0", "lockfileVersion": 3, "packages": {"": {"name": "p", "version": "1.0.0"}}}`)
	u.Model(fakemodel.Shell("echo yes > fixed"), fakemodel.Say("Done."))
	u.Setenv("TASK=--fix the `tests`", "RUNNER_TEMP="+u.Root, "BINARY="+harness.Binary())
	flags := strings.Join(harness.MountFlags(harness.Installation(t, "npm")), " ")
	u.Run(append(strings.Fields("exec --save "+flags), "--", "true")...)
	cmd := u.Program("bash", "-ec", `sandbox() { "$BINARY" "$@"; }; `+script)
	u.Start(cmd).Wait().OK().Says("the check passed")
	if patch := u.Read(filepath.Join(u.Root, "task.patch")); !strings.Contains(patch, "+yes") {
		t.Errorf("the patch is %q", patch)
	}
}
