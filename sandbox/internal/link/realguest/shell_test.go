package realguest_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	b := start(t, options{setup: wire.Setup{Env: []string{"PAGER=mine"}, Authorities: []byte("OUR CERTIFICATE\n")}})
	b.run("mkdir 'a b'")
	no := false
	for _, c := range []struct {
		args tools.RunShellCommand
		want string
	}{
		{tools.RunShellCommand{Command: "echo out; echo err >&2; exit 3"}, "Stdout:\nout\nStderr:\nerr\nExit code: 3"},
		{tools.RunShellCommand{Command: "echo out; echo err >&2", CollectStdout: &no}, "Stderr:\nerr\nExit code: 0"},
		{tools.RunShellCommand{Command: "echo out; echo err >&2", CollectStderr: &no}, "Stdout:\nout\nExit code: 0"},
		{tools.RunShellCommand{Command: "pwd", DirPath: "a b"}, "Stdout:\n/work/a b\nExit code: 0"},
		{tools.RunShellCommand{Command: "pwd", DirPath: "nowhere"}, "/work/nowhere is not a folder; give an existing one as dir_path"},
		{tools.RunShellCommand{Command: "-x 2>&-"}, "Exit code: 127"},
		{tools.RunShellCommand{Command: "true", TimeoutSeconds: 2e9}, "Exit code: 0"},
		{tools.RunShellCommand{Command: "echo $PAGER $GIT_PAGER $HOME"}, "Stdout:\nmine cat /sandbox-home\nExit code: 0"},
		{tools.RunShellCommand{Command: "tail -1 $SSL_CERT_FILE"}, "Stdout:\nOUR CERTIFICATE\nExit code: 0"},
		{tools.RunShellCommand{Command: "wc -c <<E\n" + strings.Repeat("x", 300_000) + "\nE"}, "Stdout:\n300001\nExit code: 0"},
	} {
		if got := b.call(c.args); got != c.want {
			t.Errorf("%.50s gave %q, want %q", c.args.Command, got, c.want)
		}
	}
}

func TestOutputComesGatheredAndInWholeCharacters(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.run(`printf '\346\227'; sleep 0.1; printf '\245'; for i in $(seq 5000); do printf é; done; yes 日本 | head -50000`)
	pieces := b.printed(0)
	if got := strings.Join(pieces, ""); got != "日"+strings.Repeat("é", 5000)+strings.Repeat("日本\n", 50000) {
		t.Errorf("got %d bytes: %.50q", len(got), got)
	}
	if len(pieces) > 1000 {
		t.Errorf("%d events", len(pieces))
	}
}

func TestLongOutputIsBoundedAndSaved(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	got := b.run("seq 300000; head -c 30000 /dev/zero >&2")
	harness.Has(t, got, "Stdout:\n1\n2\n", "\n300000\nStderr:\n\\x00")
	files := regexp.MustCompile(`/tmp/\S+`).FindAllString(got, -1)
	if len(got) > 100_000 || len(files) != 2 {
		t.Fatalf("%d bytes that name %q", len(got), files)
	}
	harness.Has(t, b.run("seq 300000 | cmp - "+files[0]+" && wc -c <"+files[1]), "30000\n")
}

func TestTimeoutsAndInterruptsEndEveryChild(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	const stubborn = "trap '' TERM; sleep 601 & echo so far; sleep 602"
	harness.Has(t, b.call(tools.RunShellCommand{Command: stubborn, TimeoutSeconds: 1}), "so far", "timed out after 1s")
	harness.Lacks(t, b.run("ps"), "sleep")

	ctx, cancel := context.WithCancel(t.Context())
	go func() { b.await(0, "begun"); cancel() }()
	result, err := b.Call(ctx, "id", tools.RunShellCommand{Command: "trap 'echo tidied; exit' TERM; sleep 603 & echo begun; wait"})
	if err != nil || result.ExitCode != nil {
		t.Fatalf("%+v, %v", result, err)
	}
	harness.Has(t, result.Output, "begun\ntidied", "interrupted")
	harness.Lacks(t, b.run("ps"), "sleep")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	harness.Has(t, b.call(tools.ListJobs{}), "no jobs")
	b.run("mkfifo go")
	harness.Has(t, b.call(tools.RunShellCommand{Command: "echo one; cat go; exit 4", IsBackground: true}), "Started job 1")
	b.await(1, "one")
	harness.Has(t, b.call(tools.ReadJob{ID: 1}), "Stdout:\none\n", "Job 1 is running")
	b.run("echo two >go")
	wait.Until(t, "the job ends", func() bool { return strings.Contains(b.call(tools.ListJobs{}), "Job 1 ended with exit code 4") })
	harness.Has(t, b.call(tools.ReadJob{ID: 1}), "Stdout:\ntwo\n")
	harness.Has(t, b.call(tools.ReadJob{ID: 1}), "No new output")
	harness.Has(t, b.call(tools.StopJob{ID: 9}), "no job 9")

	harness.Has(t, b.run("(cat go; sleep 600) & echo up"), "Stdout:\nup\nExit code: 0", "job 2")
	b.run("echo later >go")
	b.await(2, "later")
	harness.Has(t, b.call(tools.StopJob{ID: 2}), "later", "Job 2 was stopped")
	harness.Lacks(t, b.run("ps"), "sleep")

	harness.Has(t, b.run("setsid sh -c 'echo >go; exec sleep 600' & cat go"), "job 3")
	harness.Has(t, b.call(tools.StopJob{ID: 3}), "detached itself")

	for range 64 {
		harness.Has(t, b.call(tools.RunShellCommand{Command: "exec sleep 600", IsBackground: true}), "Started")
	}
	harness.Has(t, b.call(tools.RunShellCommand{Command: "true", IsBackground: true}), "64 jobs are running")
}

func TestKillAllLeavesOnlyTheGuestAndLosesNoOutput(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.confined()
	b.run("mkfifo ready; setsid sleep 600 >&- 2>&- &")
	started := b.call(tools.RunShellCommand{Command: "printf last; echo >ready; sleep 600", IsBackground: true})
	b.run("cat ready")
	if err := b.KillAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	harness.Has(t, strings.Join(append(b.printed(1), b.printed(2)...), ""), "last")
	harness.Has(t, started, "Started")
	harness.Lacks(t, b.run("ps"), "sleep")
}
