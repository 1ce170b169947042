package enginetest

import (
	"os/exec"
	"strings"
	"testing"
)

const (
	// Kubectl is the client of the set-up script's cluster.
	Kubectl = "/opt/sandbox-test-tools/kubernetes/bin/kubectl"
	// ClusterFiles has that cluster's files.
	ClusterFiles = "/var/lib/sandbox-setup/cluster"
	// ClusterUser is a kubeconfig with only the rights that we ship, in a namespace that enforces `restricted`.
	ClusterUser = ClusterFiles + "/user.json"
	// EmptyImage is on the cluster's node, and has no file.
	EmptyImage = "localhost/sandbox-test-empty:1"
	// NoHTTPImage is there too. It is Toolbox with a git that does not find its helper for HTTP.
	NoHTTPImage = "localhost/sandbox-test-no-http:1"
)

// OnCluster returns the set-up script's Kubernetes.
func OnCluster() Target {
	return Target{Name: "kubernetes", Client: Kubectl, Remote: true, Env: []string{
		"SANDBOX_ENGINE=kubernetes", "SANDBOX_IMAGE=" + Toolbox, "KUBECONFIG=" + ClusterUser, "KUBECACHEDIR=" + ClusterFiles + "/cache",
	}}
}

// IsCluster reports whether the target is Kubernetes.
func (e Target) IsCluster() bool { return e.Client == Kubectl }

// ClusterAdmin runs kubectl with every right, and returns what it prints.
func ClusterAdmin(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(Kubectl, args...)
	cmd.Env = []string{"KUBECONFIG=" + ClusterFiles + "/admin.json", "KUBECACHEDIR=" + ClusterFiles + "/cache"}
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %q: %v: %s", args, err, &stderr)
	}
	return string(out)
}
