package enginetest

import (
	"os"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/machine"
)

// vmImageVariable is set where the engine runs in a VM, which cannot have the image `host`. It names an image like Toolbox.
const vmImageVariable = "SANDBOX_TEST_VM_IMAGE"

// Own returns the engine of whoever runs the tests.
func Own() Target {
	name := machine.OwnEngine().Name
	target := Target{Name: name, Client: name, Env: []string{"SANDBOX_ENGINE=" + name}}
	if image := os.Getenv(vmImageVariable); image != "" {
		target.Name, target.InVM = name+"-in-vm", true
		target.Env = append(target.Env, "SANDBOX_IMAGE="+image)
	}
	return target
}

// ofOrdinaryUser is Targets for a user who cannot reach the set-up script's engines.
func ofOrdinaryUser(t testing.TB) []Target {
	t.Helper()
	machine.LeaveOut(t, "the engine suite on every engine but your own (needs root)")
	return []Target{Own()}
}

// Rootless reports whether the engine runs as an ordinary user.
func (e Target) Rootless() bool { return e.User != nil || (e.Client == "podman" && os.Getuid() != 0) }
