//go:build linux

package engines_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

func TestConformance(t *testing.T) { conform(t, enginetest.Targets(t)...) }

func conform(t *testing.T, targets ...enginetest.Target) {
	binary := enginetest.Reachable(t, harness.Binary())
	for _, target := range targets {
		t.Run(target.Name, func(t *testing.T) {
			t.Parallel()
			if target.User != nil {
				takeTurn(t)
			}
			for _, check := range []struct {
				name string
				run  func(*testing.T, world)
			}{
				{"task", task}, {"files", files}, {"network", network}, {"limits", limits}, {"bytes", everyByte}, {"kill", kill},
				{"direct", direct}, {"service", service},
			} {
				t.Run(check.name, func(t *testing.T) {
					w := newWorld(t, target, binary)
					check.run(t, w)
					w.awaitNoContainer()
				})
			}
		})
	}
}

// takeTurn keeps two runs of the suite from sharing the rootless user, whose containers one check stops.
func takeTurn(t *testing.T) {
	dir, err := os.Open(filepath.Dir(enginetest.ContainerdSocket))
	if err == nil {
		t.Cleanup(func() { _ = dir.Close() })
		err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	}
	must.Succeed(t, err)
}

// task is the main job, under the default profile.
func task(t *testing.T, w world) {
	w.use("untrusted", "")
	model := w.Model(fakemodel.Use(
		tools.Replace{Path: "README", OldString: "hello", NewString: "goodbye"},
		tools.RunShellCommand{Command: "cat README; grep CapEff /proc/self/status; (: >/new); env; dmesg | head -1"},
	), fakemodel.Say("done"))
	w.run("run", "--yes", "--apply", "edit").OK().Says("done")
	shell := model.Requests()[1].Results()[1]
	output := fmt.Sprint(shell)
	for _, want := range []string{"goodbye", "CapEff:\t0000000000000000", "/new: Read-only file system"} {
		if !strings.Contains(output, want) {
			t.Errorf("want %q in %s", want, output)
		}
	}
	if strings.Contains(output, model.Key()) || strings.Contains(output, "gVisor") != (w.target.Runtime == "runsc") {
		t.Errorf("the key got in, or the runtime is not the one asked for: %s", output)
	}
	if got := w.Read("README"); got != "goodbye\n" {
		t.Errorf("README holds %q", got)
	}
}

// files covers ownership, mounts and hidden files.
func files(t *testing.T, w world) {
	if w.target.Remote {
		mirroredFiles(t, w)
		return
	}
	shared, scratch := filepath.Join(w.Root, "shared, files"), filepath.Join(w.Root, "scratch")
	w.Write(shared+"/note", "shared-note\n")
	w.Write(shared+"/disk/keep", "")
	w.Write(scratch+"/keep", "")
	hasSubmount := os.Getuid() == 0
	if hasSubmount {
		must.Succeed(t, syscall.Mount("tmpfs", shared+"/disk", "tmpfs", 0, "size=1m"))
		defer syscall.Unmount(shared+"/disk", syscall.MNT_DETACH) //nolint:errcheck // The removal of the folder would report it.
		w.Write(shared+"/disk/secret", "submount-canary\n")
	} else {
		machine.LeaveOut(t, "a mount of the test's own (needs root)")
	}
	w.Write(w.Home+"/secret", "home-canary\n")
	w.Write("sub/.env", "env-canary\n")
	w.Write("sub/.env.example", "env-example\n")
	w.Write(".envrc", "original\n")

	uid := uint32(os.Getuid())
	if w.target.User != nil {
		uid = w.target.User.Uid
		// Rootless Podman keeps the mounts that it saw first, unless the machine's propagate. This makes it look again.
		if out, err := w.target.Adopt(t, w.target.Command(w.Env, "system", "migrate"), w.Root).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	script := `[ -O README ] && echo "uid $(id -u) owns the files in $PWD"; id -un >/dev/null && echo named
		cat sub/.env sub/.env.example /shared/note /shared/disk/secret '` + w.Home + `/secret'
		for file in made /scratch/made /shared/made /shared/disk/made .envrc; do (echo changed >$file) && echo "wrote $file."; done
		for dir in $HOME /tmp; do cp /bin/true $dir && $dir/true && echo "ran from $dir"; done`
	w.sh(script, "--mount", shared+":/shared", "--mount", scratch+":/scratch:rw").
		Says(fmt.Sprintf("uid %d owns the files in %s\n", uid, w.Workspace), "named", "env-example", "shared-note",
			"wrote made.", "wrote /scratch/made.", "ran from "+wire.HomePath, "ran from /tmp").
		Omits("canary", "wrote /shared", "wrote .envrc")
	for _, file := range []string{w.Path("made"), scratch + "/made"} {
		if info, err := os.Stat(file); err != nil || info.Sys().(*syscall.Stat_t).Uid != uid {
			t.Errorf("%s should belong to %d: %+v, %v", file, uid, info, err)
		}
	}
	w.use("trusted", "")
	w.sh("cat sub/.env").Says("env-canary")
	if hasSubmount {
		w.sh("cat /disk/secret", "--mount", shared+"/disk:/disk").Says("submount-canary")
	}
}

// network shows that the gateway is the only way out, and opens for what was granted alone.
func network(t *testing.T, w world) {
	granted := w.Serve(harness.Answer("answer"))
	other := w.Serve(harness.Answer("answer"))
	script := fmt.Sprintf(`echo "links $(awk -F: 'NR > 2 {printf "%%s", $1}' /proc/net/dev | xargs)."
		curl -s --noproxy '*' http://127.0.0.1:%[1]s; echo "direct $?"
		curl -s -w ' granted %%{http_code}\n' http://host.sandbox.internal:%[1]s
		curl -s -w ' other %%{http_code}\n' http://host.sandbox.internal:%[2]s`, granted.Port, other.Port)
	links := "links lo."
	if w.target.IsCluster() {
		links = "links lo eth0." // TestOnlyThePolicyKeepsACommandIn shows that it leads nowhere.
	}
	w.sh(script, "--allow-host", granted.Host).Says(links, "direct 7", "answer granted 200", "other 403")
	if granted.Requests.Load() != 1 || other.Requests.Load() != 0 {
		t.Errorf("the granted server had %d requests, and the other %d", granted.Requests.Load(), other.Requests.Load())
	}
}

// limits are in force, or one line says that they are not.
func limits(t *testing.T, w world) {
	w.use("standard", "limits: {memory: 256m, cpus: 1, pids: 200}")
	want := wire.Limits{Memory: 256 << 20, CPUs: 1, PIDs: 200}
	if w.target.IsCluster() {
		// A pod cannot ask for that one. TestDoctorOnACluster shows that the user is told.
		w.use("standard", "limits: {memory: 256m, cpus: 1, pids: none}")
		want.PIDs = 0
	}
	const warning = "limits are not in force"
	result := w.sh("dd if=/dev/zero of=/dev/shm/file bs=1M count=200 status=none && echo shared").Says("shared\n")
	facts := w.Session().Container
	if facts.Enforced != want {
		if w.target.Runtime == "" && !w.target.Rootless() {
			t.Errorf("a rootful engine enforces only %+v", facts.Enforced)
		}
		if os.Getuid() != 0 {
			machine.LeaveOut(t, machine.RootlessLimits)
		}
		if strings.Count(result.Stderr, "limit") != 1 || !strings.Contains(result.Stderr, warning) || len(facts.Warnings) != 1 {
			t.Errorf("want one line, and the same in the record: %q\n%s", facts.Warnings, result)
		}
		w.run("inspect").OK().Says(warning)
		return
	}
	result.Omits(warning)
	w.sh(`dd if=/dev/zero of=/dev/null count=1 bs=32M; echo "small $?"; dd if=/dev/zero of=/dev/null count=1 bs=512M; echo "large $?"`).
		Says("small 0", "large 137")
}

// everyByte waits for each byte's echo before it sends the next.
func everyByte(t *testing.T, w world) {
	cmd := w.command("exec", "--", "cat")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	p := w.Start(cmd)
	for value := range 256 {
		got := []byte{byte(value)}
		_, _ = stdin.Write(got)
		if _, err := io.ReadFull(stdout, got); err != nil || got[0] != byte(value) {
			_ = stdin.Close()
			t.Fatalf("byte %#x came back as %#x, %v: %s", value, got[0], err, p.Wait())
		}
	}
	_ = stdin.Close()
	p.Wait().OK()
}

// kill ends the host with SIGKILL, under a command that ignores its stdin and every signal that it can.
func kill(t *testing.T, w world) {
	mark := rand.Text()
	p := w.Start(w.command("exec", "--", "sh", "-c", "trap '' HUP INT TERM; touch started; while :; do sleep 1; done # "+mark))
	wait.Until(t, "the command runs", func() bool { return w.Exists(w.written("started")) })
	if w.target.InVM {
		// The test sees none of its processes, and after this check waits until the engine lists no container.
		if len(w.containers()) != 1 || p.Process.Kill() != nil {
			t.Fatalf("the test cannot see what it expects to go; containers: %q", w.containers())
		}
		p.Wait()
		return
	}
	hasService := strings.HasPrefix(w.Session().Container.Engine.Endpoint, "private:")
	// gVisor shows none of its processes to the host, but its own are named after the container.
	traces := []string{mark, w.Session().Container.ID}
	if w.target.Client == "ctr" || w.target.IsCluster() {
		traces = traces[:1] // Its shim stays with the record.
	}
	if hasService && !running("system\x00service", w.Home) || len(w.containers()) != 1 || !running(traces[len(traces)-1], "") {
		t.Fatalf("the test cannot see what it expects to go; containers: %q", w.containers())
	}
	p.Kill()
	for _, trace := range traces {
		wait.Until(t, "no process is named "+trace, func() bool { return !running(trace, "") })
	}
	wait.Until(t, "the private service has ended", func() bool { return !running("system\x00service", w.Home) })
	if w.target.Client == "ctr" {
		w.sh("true") // The next session removes the record.
	}
	if w.target.IsCluster() {
		w.awaitEndedPods()
	}
}

// running reports whether a process has this text in its arguments, and this home folder unless that is empty.
func running(text, home string) bool {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		// A process that has just ended has neither.
		args, _ := os.ReadFile(dir + "/cmdline")
		env, _ := os.ReadFile(dir + "/environ")
		hasHome := home == "" || bytes.Contains(env, []byte("HOME="+home+"\x00"))
		if hasHome && bytes.Contains(args, []byte(text)) {
			return true
		}
	}
	return false
}
