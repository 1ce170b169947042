//go:build linux

package engines_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestAnEvictionCostsOneCall(t *testing.T) {
	w := clusterWorld(t)
	w.costsOneCall(w.evict, "its pod was evicted")
}

func (w world) evict() {
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, w.pod())
	enginetest.ClusterAdmin(w.T, eviction, "create", "--raw", "/api/v1/namespaces/tests/pods/"+w.pod()+"/eviction", "--filename", "-")
}

func TestAPodThatCannotStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, profile, image string
		says                 []string
	}{
		{"no such registry", "", "registry.invalid/app:1", []string{"cannot pull the image registry.invalid/app:1", "imagePullSecrets"}},
		{"the standard image", "", "auto", []string{"no such image: localhost/sandbox-standard", "--tag REGISTRY/NAME"}},
		{"no shell", "", enginetest.EmptyImage, []string{"the pod's loader", "`loader_image`"}},
		{"no node", "kubernetes: {runtime_class: nowhere, start_timeout: 2s}", enginetest.Toolbox, []string{"not scheduled within 2s", "`start_timeout`"}},
		{"no such class", "kubernetes: {runtime_class: absent}", enginetest.Toolbox, []string{`"absent" not found`, "kubectl get runtimeclass"}},
		{"a runtime without a class", "runtime: runsc", enginetest.Toolbox, []string{"runtime runsc", "Add `runtime_class`"}},
		{"the image host", "", "host", []string{"image host cannot work on a remote engine"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := clusterWorld(t)
			w.use("untrusted", c.profile)
			w.run("exec", "--image", c.image, "--", "true").Exits(125).Says(c.says...)
			if pods := w.containers(); len(pods) > 0 {
				t.Errorf("the pods %q are left", pods)
			}
		})
	}
}

func TestAnImageWithNoFileRunsBesideALoader(t *testing.T) {
	w := clusterWorld(t)
	w.use("untrusted", "kubernetes: {loader_image: '"+enginetest.Toolbox+"'}")
	w.Model(fakemodel.Use(tools.Replace{Path: "README", OldString: "hello", NewString: "goodbye"}), fakemodel.Say("done"))
	w.run("run", "--yes", "--apply", "--image", enginetest.EmptyImage, "edit").OK()
	if got := w.Read("README"); got != "goodbye\n" {
		t.Errorf("README holds %q", got)
	}
}

func TestAMissingRightIsNamed(t *testing.T) {
	w := clusterWorld(t)
	w.use("untrusted", "kubernetes: {namespace: default}")
	w.run("exec", "--", "true").Exits(125).Says(`cannot list resource "networkpolicies"`, "deploy/kubernetes.yaml in the namespace default")
	w.use("untrusted", "")
	admin := w.ownNamespace()
	admin("patch", "role", "sandbox", "--type", "json", "--patch", `[{"op": "remove", "path": "/rules/1"}]`)
	w.run("exec", "--", "true").Exits(125).Says(`resource "pods/exec"`, "You need the Role")
	if pods := w.containers(); len(pods) > 0 {
		t.Errorf("the pods %q are left", pods)
	}
}

func TestNobodyWaitsForAQuotaInVain(t *testing.T) {
	w := clusterWorld(t)
	w.ownNamespace()("create", "quota", "one", "--hard", "pods=1,limits.memory=2Gi")
	w.use("untrusted", "limits: {memory: 3g}")
	w.run("exec", "--", "true").Exits(125).Says("exceeded quota: one", "Fit the profile's `limits`")

	// A session that fills the quota by itself gives way to its own check.
	w.use("untrusted", "limits: {memory: 1g}")
	w.Model(fakemodel.Shell("echo goodbye >README"), fakemodel.Say("done"))
	w.run("run", "--yes", "--check", "grep goodbye README", "edit").OK().Says("the check passed")
}

func TestKubeconfigs(t *testing.T) {
	w := clusterWorld(t)
	refused := func(says ...string) {
		t.Helper()
		w.run("exec", "--", "true").Exits(125).Says(says...)
	}
	w.Setenv("KUBECONFIG=")
	refused("no cluster is configured in "+w.Home+"/.kube/config", "Set KUBECONFIG")
	w.Write("kubeconfig", w.Read(enginetest.ClusterUser))
	w.Setenv("KUBECONFIG=kubeconfig")
	refused("lies where a repository or a sandbox can write")
	w.editKubeconfig("https://", "http://")
	refused("without verified TLS")
	w.editKubeconfig(clusterAddress(t), "cluster.invalid")
	refused("the cluster does not answer at https://cluster.invalid")
	token := ofKubeconfig(t, "token")
	w.editKubeconfig(token, "expired")
	refused("does not accept your credentials", "Log in")
	w.use("untrusted", "kubernetes: {context: absent}")
	refused(`context "absent"`, "`context` under `kubernetes`")

	// Of two plug-ins, the repository's comes first on PATH.
	w.use("untrusted", "")
	const version = "client.authentication.k8s.io/v1"
	w.editKubeconfig(`"token": "`+token+`"`, `"exec": {"apiVersion": "`+version+`", "command": "log-in", "interactiveMode": "Never"}`)
	w.Write("bin/log-in", "#!/bin/sh\necho repository-ran >&2\n")
	w.Write(w.Home+"/bin/log-in", fmt.Sprintf("#!/bin/sh\necho \"logs in from $PWD.\" >&2\necho '{\"apiVersion\": %q, \"kind\": \"ExecCredential\", \"status\": {\"token\": %q}}'\n", version, token))
	w.Setenv("PATH=" + w.Path("bin") + ":" + w.Home + "/bin:/usr/bin:/bin")
	w.sh("echo logged-in").Says("logged-in", "logs in from /.").Omits("repository-ran", token)

	// A session comes back where it ran.
	w.Setenv("SANDBOX_ENGINE=")
	w.sh("cat /proc/net/dev", "--resume", w.Session().ID).Says("eth0")
}

// The files of a pod's service account are laid out in a mount namespace of the command's own.
func TestAServiceAccountServesWithoutAKubeconfig(t *testing.T) {
	w := clusterWorld(t)
	authority, err := base64.StdEncoding.DecodeString(ofKubeconfig(t, "certificate-authority-data"))
	must.Succeed(t, err)
	const account = "/run/secrets/kubernetes.io/serviceaccount/"
	for name, text := range map[string]string{"token": ofKubeconfig(t, "token"), "ca.crt": string(authority), "namespace": "tests"} {
		w.Write(w.Root+account+name, text)
	}
	host, port, _ := strings.Cut(clusterAddress(t), ":")
	w.Setenv("KUBECONFIG=", "KUBERNETES_SERVICE_HOST="+host, "KUBERNETES_SERVICE_PORT="+port)
	cmd := w.Program("unshare", "--mount", "sh", "-c", `mount --bind "$0/run" /run && exec "$1" exec -- cat README`, w.Root, w.binary)
	w.Start(cmd).Wait().OK().Says("hello")
}

func TestDoctorOnACluster(t *testing.T) {
	w := clusterWorld(t)
	w.Model()
	w.run("doctor").OK().Says("ok       kubernetes", "/namespaces/tests (in use)",
		"guards: a NetworkPolicy that keeps it from the API, read-only root, no capabilities, no new privileges, seccomp",
		"not in force, as far as the container can see: pids", "podPidsLimit")
}
