package clone

import (
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

// On a cluster the user's own image makes the clone.
func TestAnImageThatCannotCloneIsBlamed(t *testing.T) {
	machine.NeedRoot(t, "a Kubernetes cluster")
	f := newForge(t)
	f.Setenv(enginetest.OnCluster().Env...)
	f.Run("exec", "-C", f.url, "--image", enginetest.NoHTTPImage, "--", "true").Exits(125).Says("needs a git that speaks HTTP", "--image").Omits("Check the URL")
}
