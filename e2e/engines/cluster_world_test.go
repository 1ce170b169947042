//go:build linux

package engines_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func clusterWorld(t *testing.T) world {
	machine.NeedRoot(t, "a Kubernetes cluster")
	t.Parallel()
	return newWorld(t, enginetest.OnCluster(), harness.Binary())
}

// ofKubeconfig returns a field of the usual user's.
func ofKubeconfig(t testing.TB, field string) string {
	data, err := os.ReadFile(enginetest.ClusterUser)
	if err != nil {
		t.Fatalf("%v; run scripts/setup.sh --tests", err)
	}
	return regexp.MustCompile(`"` + field + `": "([^"]*)"`).FindStringSubmatch(string(data))[1]
}

func clusterAddress(t testing.TB) string {
	return strings.TrimPrefix(ofKubeconfig(t, "server"), "https://")
}

// editKubeconfig gives later commands the usual one, with each old text replaced by the new one after it.
func (w world) editKubeconfig(oldNew ...string) {
	w.Write(w.Home+"/.kube/config", strings.NewReplacer(oldNew...).Replace(w.Read(enginetest.ClusterUser)))
	w.Setenv("KUBECONFIG=" + w.Home + "/.kube/config")
}

// ownNamespace moves the user to a new namespace that has what we ship. It returns kubectl for its administrator.
func (w world) ownNamespace() (admin func(args ...string) string) {
	name := "test-" + strings.ToLower(rand.Text())
	admin = func(args ...string) string {
		w.T.Helper()
		return enginetest.ClusterAdmin(w.T, "", append([]string{"--namespace", name}, args...)...)
	}
	objects := `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`
	shipped, err := os.ReadFile("../../deploy/kubernetes.yaml")
	must.Succeed(w.T, err)
	enginetest.ClusterAdmin(w.T, "---\n"+objects+"\n---\n"+string(shipped), "create", "--namespace", name, "--filename", "-")
	w.T.Cleanup(func() { admin("delete", "namespace", name, "--wait=false") })
	token := strings.TrimSpace(admin("create", "token", "sandbox"))
	w.editKubeconfig(`"namespace": "tests"`, `"namespace": "`+name+`"`, ofKubeconfig(w.T, "token"), token)
	wait.Until(w.T, "the namespace has its account", func() bool { return admin("get", "serviceaccount", "default", "--ignore-not-found") != "" })
	return admin
}

// pod returns the name of the latest session's.
func (w world) pod() string { return w.Session().Container.ID }

// awaitEndedPods waits until the pods of a host that has died run nothing, and has `sandbox prune` remove them.
func (w world) awaitEndedPods() {
	w.T.Helper()
	wait.Until(w.T, "every pod has ended", func() bool {
		phases := enginetest.ClusterAdmin(w.T, "", "get", "pods", "--selector", strings.TrimPrefix(w.filter(), "label="), "--output", "jsonpath={..phase}")
		return !strings.Contains(phases, "Running") && !strings.Contains(phases, "Pending")
	})
	w.run("prune").OK().Says("stray container")
}

// giveToNode pulls an image of a test's registry for the node, which has no network.
func giveToNode(t *testing.T, ref string) {
	images := func(args ...string) *exec.Cmd {
		return exec.Command("ctr", append([]string{"--address", enginetest.ClusterFiles + "/containerd.sock", "--namespace", "k8s.io", "images"}, args...)...)
	}
	if out, err := images("pull", "--plain-http", "--user", enginetest.RegistryUser+":"+enginetest.RegistryPassword, ref).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { _ = images("remove", ref).Run() })
}

// onNode returns a command that runs in the network of the cluster's node. argv may begin with more flags for nsenter.
func onNode(t testing.TB, argv ...string) *exec.Cmd {
	pid, err := os.ReadFile("/run/sandbox-setup/cluster.pid")
	must.Succeed(t, err)
	return exec.Command("nsenter", append([]string{"--net", "--target", strings.TrimSpace(string(pid))}, argv...)...)
}
