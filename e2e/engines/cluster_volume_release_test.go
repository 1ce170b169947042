//go:build linux && slow

package engines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestReleaseVolumeThatCannotBeUsed(t *testing.T) {
	for _, c := range []struct {
		name  string
		spoil func(w world, class string)
		says  string
	}{
		{"no storage class", func(w world, _ string) { w.use("standard", "kubernetes: {volume_size: 64m}") }, "unbound"},
		{"never bound", func(world, string) {}, "unbound"},
		{"not writable", func(w world, class string) { w.addVolume(class, "hostPath", "node") }, "permission denied"},
		{"too small", func(w world, class string) { w.shrink(w.addVolume(class, "local", "node")) }, "raise `volume_size`"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := clusterWorld(t)
			w.Write("large", strings.Repeat("x", 1<<20))
			c.spoil(w, w.useVolumes())
			w.sh("wc -c large >made").Says(withoutVolume, c.says)
			w.run("diff").OK().Says("+1048576 large")
			w.removesVolume("prune")
		})
	}
}

// shrink leaves a folder of the node room for small files only.
func (w world) shrink(path string) {
	if out, err := onNode(w.T, "--mount", "mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", path).CombinedOutput(); err != nil {
		w.T.Fatalf("%v: %s", err, out)
	}
	w.T.Cleanup(func() { _ = onNode(w.T, "--mount", "umount", "--lazy", path).Run() })
}

func TestReleaseVolumeOnANodeThatIsGoneIsReplaced(t *testing.T) {
	w := clusterWorld(t)
	class := w.useVolumes()
	w.addVolume(class, "local", "gone")
	w.sh("echo mine >made").Says(withoutVolume)
	w.sh("cat made").Says("mine", withoutVolume, "The next start gets a new one")
	w.addVolume(class, "local", "node")
	w.sh("true").Omits(withoutVolume)
	w.sh("cat made").Says("mine")
	w.sentFiles("1", "2", "2", "0")
}

func TestReleaseVolumeThatAPodStillHoldsIsNotShared(t *testing.T) {
	w := clusterWorld(t)
	class := w.useVolumes()
	w.addVolume(class, "local", "node")
	w.sh("echo mine >made")
	held := w.claims()
	const holder = `---
{apiVersion: v1, kind: Pod, metadata: {name: holder-%[1]s, labels: {%[2]s: "%[1]s", %[3]s}}, spec: {
  terminationGracePeriodSeconds: 0, volumes: [{name: kept, persistentVolumeClaim: {claimName: %[4]s}}],
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: sandbox, image: %[5]q, command: [sleep, "600"], volumeMounts: [{name: kept, mountPath: /kept}],
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`
	id, store := w.Session().ID, strings.Replace(strings.TrimPrefix(w.filter(), "label="), "=", ": ", 1)
	enginetest.ClusterAdmin(t, fmt.Sprintf(holder, id, engine.SessionLabel, store, held[0], enginetest.Toolbox), "create", "--filename", "-")
	t.Cleanup(func() {
		enginetest.ClusterAdmin(t, "", "delete", "pod", "holder-"+id, "--ignore-not-found", "--wait=false")
	})
	w.addVolume(class, "local", "node")
	w.sh("cat made").Says("mine")
	w.sentFiles("1", "2")
	if now := w.claims(); len(now) != 1 || slices.Equal(now, held) {
		t.Errorf("the claims were %q, and are %q", held, now)
	}
}

func TestReleaseVolumeOutlastsAnEviction(t *testing.T) {
	w := clusterWorld(t)
	w.addVolume(w.useVolumes(), "local", "node")
	w.costsOneCall(w.evict, "its pod was evicted")
	w.sentFiles("1", "0")
}

func TestReleaseVolumesDoNotPileUp(t *testing.T) {
	w := clusterWorld(t)
	class := w.useVolumes()
	w.Write(w.Root+"/batch.yaml", "- {name: a, command: cat README, check: cat README}\n")
	w.run("batch", w.Root+"/batch.yaml").OK()
	if claims := w.claims(); len(claims) > 0 {
		t.Errorf("the batch left %q", claims)
	}
	for range 5 {
		w.addVolume(class, "local", "node")
		w.sh("true", "--fresh").Omits(withoutVolume)
	}
	// The last start kept three beside its own.
	wait.Until(t, "the oldest has gone", func() bool { return len(w.claims()) == 4 })
}
