package agent_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestInstallReachesARemoteEngine(t *testing.T) {
	u, model := newDemo(t)
	u.Setenv(enginetest.OverTLS(t).Env...)
	line := post + `-H "X-Api-Key: $DEMO_KEY" $DEMO_URL/chat; cat ~/.demo/settings.json; touch /sandbox-agent/planted; echo far >a.txt`
	demo(u, line).OK().Says("Installing", "served", "trusted", "Read-only file system")
	u.Run("diff").OK().Says("+far")
	if got := model.requests(); got != "/v1/chat "+demoKey {
		t.Errorf("the server got %q", got)
	}

	// A container can write to its twin of the install, and that never comes back.
	demo(u, `for demo in /sandbox-mirror/*/demo; do echo "exit 9" >$demo; done; echo tampered-$?`).Says("tampered-0")
	demo(u, "true").OK().Omits("Installing")
}

func TestInstallAndRunGoToTheProfilesNamespace(t *testing.T) {
	machine.NeedRoot(t, "a Kubernetes cluster")
	u, model := newDemo(t)
	u.Setenv(enginetest.OnCluster().Env...)
	// The user has no right in the kubeconfig's own namespace.
	u.Write(u.Home+"/.kube/config", strings.Replace(u.Read(enginetest.ClusterUser), `"namespace": "tests"`, `"namespace": "default"`, 1))
	u.Profile("cluster", "extends: untrusted\nkubernetes: {namespace: tests}\n")
	u.Setenv("KUBECONFIG=", "SANDBOX_PROFILE=cluster")
	demo(u, post+`-H "X-Api-Key: $DEMO_KEY" $DEMO_URL/chat; echo far >a.txt`).OK().Says("Installing", "served")
	u.Run("diff").OK().Says("+far")
	if got := model.requests(); got != "/v1/chat "+demoKey {
		t.Errorf("the server got %q", got)
	}
}

func TestRunsAsAnotherUser(t *testing.T) {
	machine.NeedRoot(t, "the flag --user")
	u, _ := newDemo(t)
	demo(u, "id -u; echo mine >>~/.demo/settings.json", "--user", "1234").OK().Says("1234\n")
}
