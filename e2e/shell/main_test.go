// Package shell_test tests commands, terminals and the guest through the real binary.
package shell_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Main(m) }

func command(line string) tools.Args { return tools.RunShellCommand{Command: line} }

// script has the model make the calls one after another, and then end.
func script(u *harness.User, calls ...tools.Args) *fakemodel.Server {
	model := u.Model()
	for _, call := range calls {
		model.Append(fakemodel.Use(call))
	}
	model.Append(fakemodel.Say("done"))
	return model
}

// results returns what the model was told of each call.
func results(model *fakemodel.Server) (told []string) {
	for _, result := range model.Results() {
		told = append(told, result.Output+result.Error)
	}
	return told
}

// small gives the user a profile of that name with low limits.
func small(u *harness.User) {
	u.Profile("small", "extends: untrusted\nlimits: {memory: 256m, pids: 128}\n")
}

// whenConfined is a step that goes on to next only if the running container has shown small's limits from inside.
func whenConfined(u *harness.User, next tools.Args) fakemodel.Step {
	return fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		meta, err := u.Store().Latest(u.Workspace, nil)
		if err != nil || meta.Container == nil || meta.Container.Enforced.Memory != 256<<20 || meta.Container.Enforced.PIDs != 128 {
			u.T.Errorf("the limits are not in force: %+v, %v", meta.Container, err)
			return fakemodel.Say("too dangerous")
		}
		return fakemodel.Use(next)
	})
}
