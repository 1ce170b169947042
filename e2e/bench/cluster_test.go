//go:build linux

package bench_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

var (
	clusterRounds = flag.Int("cluster-rounds", 5, "the samples of each figure on the cluster")
	clusterTasks  = flag.Int("cluster-tasks", 100, "the entries of BenchmarkClusterBatch")
)

// clusterUser has a folder of one file.
func clusterUser(b *testing.B) *harness.User {
	u := harness.New(b)
	u.Setenv(enginetest.OnCluster().Env...)
	u.Write("README.md", "A small project.\n")
	return u
}

// kubectl runs a baseline, in a namespace that admits kubectl's own pods.
func kubectl(b *testing.B, stdin io.Reader, args ...string) {
	cmd := exec.Command(enginetest.Kubectl, append([]string{"--namespace", "default"}, args...)...)
	cmd.Env = []string{"KUBECONFIG=" + enginetest.ClusterFiles + "/admin.json", "KUBECACHEDIR=" + enginetest.ClusterFiles + "/cache"}
	cmd.Stdin = stdin
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("kubectl %q: %v: %s", args, err, out)
	}
}

// kubectlRun returns the name of the pod.
func kubectlRun(b *testing.B, more ...string) string {
	name := "bench-" + strings.ToLower(rand.Text())
	args := []string{
		"run", name, "--image", enginetest.Toolbox, "--image-pull-policy", "Never", "--restart", "Never",
		"--overrides", `{"spec": {"automountServiceAccountToken": false}}`,
	}
	kubectl(b, nil, append(args, more...)...)
	return name
}

// idlePod returns the name of one that runs until the benchmark ends.
func idlePod(b *testing.B) string {
	name := kubectlRun(b, "--", "sleep", "3600")
	b.Cleanup(func() { kubectl(b, nil, "delete", "pod", name, "--now") })
	kubectl(b, nil, "wait", "--for", "condition=Ready", "--timeout", "2m", "pod/"+name)
	return name
}

// awaitNoPod fails if a pod of the user's stays.
func awaitNoPod(b *testing.B, u *harness.User) {
	store, err := u.Store().Label(engine.Info{Remote: true})
	must.Succeed(b, err)
	wait.Until(b, "no pod is left", func() bool {
		return enginetest.ClusterAdmin(b, "", "get", "pods", "--output", "name", "--selector", engine.StoreLabel+"="+store) == ""
	})
}

// firstAnswerOnCluster is the time from the start of our process until the model has the result of a `true`.
func firstAnswerOnCluster(b *testing.B, u *harness.User) time.Duration {
	answered := make(chan time.Time, 1)
	u.Model(fakemodel.Shell("true"), fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		answered <- time.Now()
		return fakemodel.Say("done")
	}))
	began := time.Now()
	u.Run("run", "--yes", "task").OK()
	awaitNoPod(b, u)
	return (<-answered).Sub(began)
}

// BenchmarkClusterFirstAnswer has a target of 1.5 times `kubectl run --rm -i`.
func BenchmarkClusterFirstAnswer(b *testing.B) {
	u := clusterUser(b)
	var ours, theirs []time.Duration
	for range *clusterRounds {
		ours = append(ours, firstAnswerOnCluster(b, u))
		theirs = append(theirs, timed(func() { kubectlRun(b, "--rm", "-i", "--", "true") }))
	}
	b.ReportMetric(millis(median(ours)), "first-answer-ms")
	b.ReportMetric(millis(median(theirs)), "kubectl-run-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "x-kubectl-run")
}

// shellStepOnCluster is the median time of a step that appends to a file.
func shellStepOnCluster(b *testing.B, u *harness.User) time.Duration {
	var samples []time.Duration
	for range *clusterRounds {
		samples = append(samples, stepTime(u, 30, func(i int) tools.Args { return tools.RunShellCommand{Command: fmt.Sprint("echo ", i, " >>README.md")} }))
		awaitNoPod(b, u)
	}
	return median(samples)
}

// BenchmarkClusterStep has a target of a tenth of `kubectl exec`.
func BenchmarkClusterStep(b *testing.B) {
	ours, pod := shellStepOnCluster(b, clusterUser(b)), idlePod(b)
	var theirs []time.Duration
	for range 3 * *clusterRounds {
		theirs = append(theirs, timed(func() { kubectl(b, nil, "exec", pod, "--", "true") }))
	}
	b.ReportMetric(millis(ours), "step-ms")
	b.ReportMetric(millis(median(theirs)), "kubectl-exec-ms")
	b.ReportMetric(float64(ours)/float64(median(theirs)), "x-kubectl-exec")
}

// BenchmarkClusterFiles works on Go's source, about 11,000 files. What they add to the first answer has a target of 1.5
// times `tar` into a pod that runs already. A step that changes one of them may take 100 ms more than in a small folder.
func BenchmarkClusterFiles(b *testing.B) {
	small, large, pod := clusterUser(b), clusterUser(b), idlePod(b)
	copyGoSource(b, large)
	var added, theirs []time.Duration
	for round := range *clusterRounds {
		added = append(added, firstAnswerOnCluster(b, large)-firstAnswerOnCluster(b, small))
		theirs = append(theirs, timed(func() {
			pack := exec.Command("tar", "-C", large.Workspace, "-c", ".")
			archive, _ := pack.StdoutPipe()
			must.Succeed(b, pack.Start())
			kubectl(b, archive, "exec", "-i", pod, "--", "sh", "-c", fmt.Sprintf("mkdir /tmp/%d && tar -C /tmp/%[1]d -x", round))
			must.Succeed(b, pack.Wait())
		}))
	}
	b.ReportMetric(millis(median(added)), "files-ms")
	b.ReportMetric(millis(median(theirs)), "tar-ms")
	b.ReportMetric(float64(median(added))/float64(median(theirs)), "x-tar")
	b.ReportMetric(millis(shellStepOnCluster(b, large)-shellStepOnCluster(b, small)), "step-extra-ms")
}

// BenchmarkClusterBatch runs 30 tasks at a time, until no pod is left.
func BenchmarkClusterBatch(b *testing.B) {
	u := clusterUser(b)
	u.Model().Otherwise(runTrueThenAnswer(func() {}))
	limited := u.Command("batch", writeBatch(u, *clusterTasks, "task", "true"), "--yes", "--jobs", "30", "--results", filepath.Join(u.Root, "results.jsonl"))
	// It takes longer than the harness gives a command.
	batch := exec.CommandContext(b.Context(), limited.Path, limited.Args[1:]...)
	batch.Dir, batch.Env = limited.Dir, limited.Env
	took := timed(func() {
		if out, err := batch.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		awaitNoPod(b, u)
	})
	b.ReportMetric(took.Seconds(), "batch-s")
}
