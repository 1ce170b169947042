//go:build linux

package engines_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/must"
)

const withoutVolume = "the session's volume cannot be used, so all files are sent"

// useVolumes has later sessions ask for a volume of a storage class of their own, which has none yet.
func (w world) useVolumes() (class string) {
	class = "class-" + strings.ToLower(rand.Text())
	w.use("standard", "kubernetes: {volume_size: 64m, storage_class: "+class+"}")
	return class
}

// addVolume offers an empty folder of root's on a node as a volume, and returns its path there. The kind is "local", which
// the node gives to the pod's group, or "hostPath", which it does not.
func (w world) addVolume(class, kind, node string) (path string) {
	name := "volume-" + strings.ToLower(rand.Text())
	onHost, path := enginetest.ClusterFiles+"/lib/"+name, "/var/lib/"+name
	must.Succeed(w.T, os.Mkdir(onHost, 0o755))
	const volume = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {
  storageClassName: %s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], %s: {path: %s},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`
	enginetest.ClusterAdmin(w.T, fmt.Sprintf(volume, name, class, kind, path, node), "create", "--filename", "-")
	w.T.Cleanup(func() {
		w.removeVolumes()
		enginetest.ClusterAdmin(w.T, "", "delete", "persistentvolume", name, "--wait=false")
		_ = os.RemoveAll(onHost) // It goes with the cluster at the latest.
	})
	return path
}

// claims returns the names of the user's that have not been deleted.
func (w world) claims() []string {
	w.T.Helper()
	const names = `go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`
	out, err := w.target.Command(w.Env, "get", "pvc", "--selector", strings.TrimPrefix(w.filter(), "label="), "--output", names).Output()
	must.Succeed(w.T, err)
	return strings.Fields(string(out))
}

func TestOnAVolumeAContinuedPodGetsOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	continued := func(w world) {
		for _, name := range []string{"same", "edited", "deleted"} {
			w.Write(name, "first\n")
		}
		w.sh("echo mine >made; echo kept >~/file").Omits(withoutVolume)
		w.Write("edited", "second\n")
		must.Succeed(w.T, os.Remove(w.Path("deleted")))
		w.sh("cat same edited made ~/file; ls /sandbox-kept . 2>/dev/null; true").Says("first\nsecond\nmine\nkept\n").Omits("deleted", "folder-", withoutVolume)
	}
	t.Run("with", func(t *testing.T) {
		w := clusterWorld(t)
		w.addVolume(w.useVolumes(), "local", "node")
		continued(w)
		w.sentFiles("4", "1")
		w.removesVolume("rm", "--force", w.Session().ID)
	})
	t.Run("without", func(t *testing.T) {
		w := clusterWorld(t)
		continued(w)
		w.sentFiles("4", "5")
		if claims := w.claims(); len(claims) > 0 {
			t.Errorf("nobody asked for %q", claims)
		}
	})
}

func TestASessionThatIsRefusedAClaimDoesWithout(t *testing.T) {
	w := clusterWorld(t)
	admin := w.ownNamespace()
	w.useVolumes()
	admin("create", "quota", "none", "--hard", "persistentvolumeclaims=0")
	w.sh("echo mine >made").Says(withoutVolume, "quota")
	admin("patch", "role", "sandbox", "--type", "json", "--patch", `[{"op": "remove", "path": "/rules/3"}]`)
	w.sh("cat made").Says("mine", withoutVolume, `cannot list resource "persistentvolumeclaims"`, "You need the Role")
	w.run("prune").OK().Omits("warning")
}
