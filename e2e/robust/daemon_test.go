package robust_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// daemon is a Docker of one test's own. It is the child of a shell that is the first process of new network, mount
// and process namespaces, so it can touch no other engine, and nothing of it outlives the test's end of that pipe.
type daemon struct {
	t     *testing.T
	dir   string
	shell io.Writer
}

func newDaemon(t *testing.T) *daemon {
	t.Helper()
	machine.NeedRoot(t, "a Docker that the test stops and starts")
	d := &daemon{t: t, dir: enginetest.ShortDir(t)}
	log, err := os.Create(filepath.Join(d.dir, "log"))
	must.Succeed(t, err)
	defer log.Close()
	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash")
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}
	pipe, err := cmd.StdinPipe()
	must.Succeed(t, err)
	must.Succeed(t, cmd.Start())
	d.shell = pipe
	t.Cleanup(func() {
		_, _ = fmt.Fprintln(pipe, `kill $daemon; wait $daemon`)
		_ = pipe.Close()
		_ = cmd.Wait() // It has the daemon's status.
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the daemon's log:\n%s", said[max(0, len(said)-3000):])
		}
	})
	d.run(`mount -t tmpfs tmpfs /run && echo '{}' >daemon.json`)
	d.start()
	return d
}

func (d *daemon) run(line string) {
	d.t.Helper()
	if !d.succeeds(line) {
		d.t.Fatalf("%s: failed", line)
	}
}

// succeeds has the shell run a line, and waits for it.
func (d *daemon) succeeds(line string) bool {
	d.t.Helper()
	done := filepath.Join(d.dir, "done")
	_, err := fmt.Fprintf(d.shell, "%s; echo $? >done.new; mv done.new done\n", line)
	must.Succeed(d.t, err)
	var status []byte
	wait.Until(d.t, "the shell has run "+line, func() bool {
		status, err = os.ReadFile(done)
		return err == nil
	})
	must.Succeed(d.t, os.Remove(done))
	return string(status) == "0\n"
}

// commandRuns looks for the command waiting among the namespace's processes, which needs no daemon.
func (d *daemon) commandRuns() bool { return d.succeeds(`grep -qsx sleep /proc/*/comm`) }

func (d *daemon) host() string { return "unix://" + filepath.Join(d.dir, "docker.sock") }

func (d *daemon) start() {
	d.t.Helper()
	d.run(`dockerd --config-file daemon.json --host ` + d.host() + ` --pidfile $PWD/pid --exec-root $PWD/exec --data-root $PWD/data` +
		` --bridge=none --iptables=false --ip-forward=false --ip-masq=false --storage-driver vfs </dev/null & daemon=$!`)
	wait.Until(d.t, "the test's Docker answers", func() bool {
		return exec.Command("docker", "--host", d.host(), "version").Run() == nil
	})
}

// stop returns when the daemon has gone. After TERM it has ended its containers, and after KILL it has left them running.
func (d *daemon) stop(signal string) {
	d.t.Helper()
	d.run(`kill -` + signal + ` $daemon && { wait $daemon; daemon=; }`)
}

// running leaves out records of containers that have ended, which a crash can leave for a later start to reap.
func (d *daemon) running() []string {
	d.t.Helper()
	out, err := exec.Command("docker", "--host", d.host(), "ps", "--quiet").Output()
	must.Succeed(d.t, err)
	return strings.Fields(string(out))
}
