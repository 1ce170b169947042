//go:build linux

package engines_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

// TestReleaseRemotePodmanConforms has the whole suite.
func TestRemotePodman(t *testing.T) {
	t.Parallel()
	for _, target := range []enginetest.Target{enginetest.PodmanOverSSH(t), enginetest.PodmanOverTLS(t)} {
		t.Run(target.Name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, target, harness.Binary())
			w.sh("cat README >copy")
			w.Write("README", "edited\n")
			w.sh("cat copy README").Says("hello\nedited\n")
			w.sentFiles("1", "1")
			if engine := w.Session().Container.Engine; engine.Name != "podman" || !engine.Remote {
				t.Errorf("it ran on %+v", engine)
			}
			w.awaitNoContainer()
			w.removesVolume("discard")
		})
	}
}
