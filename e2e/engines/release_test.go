//go:build linux && slow

package engines_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestReleaseClusterConnectionFallsSilent(t *testing.T) {
	clusterWorld(t).survivesCut(t, (*connection).silence)
}

func TestReleaseClusterPodEndsWhenThePolicyLapses(t *testing.T) {
	w := clusterWorld(t)
	p := w.Start(w.command("exec", "--", "sh", "-c", "echo at-$((1+1)); sleep 600"))
	w.AwaitPrinted("at-2")
	var address string
	wait.Until(t, "the pod has an address", func() bool {
		address = enginetest.ClusterAdmin(t, "", "get", "pod", w.pod(), "--output", "jsonpath={.status.podIP}")
		return address != ""
	})
	if out, err := onNode(t, "nft", "add element ip fence exempt { "+address+" }").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	defer onNode(t, "nft", "delete element ip fence exempt { "+address+" }").Run() //nolint:errcheck // It was just added.
	p.Wait().Exits(1).Says("its NetworkPolicy was no longer enforced")
}

func TestReleaseRemotePodmanConforms(t *testing.T) {
	conform(t, enginetest.PodmanOverSSH(t), enginetest.PodmanOverTLS(t))
}
