//go:build linux

package engines_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

// scripts/cluster-node.sh says what the runtime classes `open` and `leaky` do to a pod's network.

func TestAPolicyThatIsNotEnforcedStopsTheSession(t *testing.T) {
	w := clusterWorld(t)
	w.use("untrusted", "kubernetes: {runtime_class: open}")
	w.run("exec", "--", "echo", "it-ran").Exits(125).Says("does not enforce its NetworkPolicy", "no file was sent", "Calico").Omits("it-ran\n")
	if pods, sent := w.containers(), w.filesSent(); len(pods)+len(sent) > 0 {
		t.Errorf("the pods %q are left, and %q files were sent", pods, sent)
	}
}

func TestThePolicyMustExistAndAllowNothing(t *testing.T) {
	w := clusterWorld(t)
	admin := w.ownNamespace()
	w.Write(w.Root+"/dns.yaml", `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: allow-dns},
spec: {podSelector: {}, egress: [{ports: [{port: 53, protocol: UDP}]}]}}`)
	admin("create", "--filename", w.Root+"/dns.yaml")
	w.run("exec", "--", "true").Exits(125).Says("NetworkPolicy allow-dns", "would give the sandbox a network", "sandbox.network")
	admin("delete", "networkpolicy", "--all")
	w.run("exec", "--", "true").Exits(125).Says("no NetworkPolicy in the namespace test-", "kubectl apply")
}

// listenerScript prints its port, and at the end of its input, what has arrived.
const listenerScript = `
import select, socket, sys
tcp = socket.create_server(("10.77.0.1", 0))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(tcp.getsockname())
print(tcp.getsockname()[1], flush=True)
sys.stdin.read()
arrived = select.select([tcp, udp], [], [], 0)[0]
print("tcp", tcp in arrived, "udp", udp in arrived, end="")`

// knockScript opens its connection without a call to connect, which the guest would lead to the gateway.
const knockScript = `
import select, socket, sys
address = ("10.77.0.1", int(sys.argv[1]))
socket.socket(type=socket.SOCK_DGRAM).sendto(b"knock", address)
tcp = socket.socket()
tcp.setblocking(False)
try:
    tcp.sendto(b"knock", socket.MSG_FASTOPEN, address)
except BlockingIOError:
    pass
select.select([], [tcp], [], 1.5)`

func TestOnlyThePolicyKeepsACommandIn(t *testing.T) {
	t.Parallel()
	for class, want := range map[string]string{"": "tcp False udp False", "leaky": "tcp True udp True"} {
		t.Run("class "+class, func(t *testing.T) {
			w := clusterWorld(t)
			w.use("untrusted", "network: {mode: none}\nkubernetes: {runtime_class: '"+class+"'}")
			listener := onNode(t, "python3", "-c", listenerScript)
			stdin, _ := listener.StdinPipe()
			stdout, _ := listener.StdoutPipe()
			must.Succeed(t, listener.Start())
			defer listener.Wait() //nolint:errcheck // What it printed is checked.
			defer stdin.Close()
			printed := bufio.NewReader(stdout)
			port, _ := printed.ReadString('\n')
			w.run("exec", "--", "python3", "-c", knockScript, strings.TrimSpace(port)).OK()
			_ = stdin.Close()
			if got, _ := io.ReadAll(printed); string(got) != want {
				t.Errorf("the listener says %q, want %q", got, want)
			}
		})
	}
}

func TestProfileCheckListensInASecondPod(t *testing.T) {
	w := clusterWorld(t)
	w.run("profile", "check", "untrusted").OK().Says("Another pod cannot be reached", "nothing arrived by TCP or UDP", "not applied", "podPidsLimit")
	w.use("untrusted", "kubernetes: {runtime_class: leaky}")
	w.run("profile", "check", "chosen").Exits(1).Says("reached its listener by TCP and UDP")
	w.awaitNoContainer()
}

func TestTheClusterLearnsNothingOfASession(t *testing.T) {
	w := clusterWorld(t)
	w.Write("notes", "file-canary\n")
	w.Write(w.Root+"/mounted", "mount-canary\n")
	const script = `cat notes /mounted; echo $WORD >&2; for fd in 1 2; do cat notes >/proc/1/fd/$fd; done
		ls /var/run/secrets /sandbox-loader; chmod 755 /sandbox-guest; rm /sandbox-guest; env | grep -c KUBERNETES`
	model := w.Model(fakemodel.Use(tools.ReadFile{Path: "notes"}, tools.RunShellCommand{Command: script}),
		fakemodel.Shell("echo at-$((1+1)); sleep 600"))
	w.Start(w.command("run", "--yes", "--env", "WORD=variable-canary", "--mount", w.Root+"/mounted:/mounted", "work"))
	w.AwaitPrinted("at-2")
	told := fmt.Sprint(model.Requests()[1].Results())
	for _, want := range []string{
		"file-canary", "mount-canary", "variable-canary", "/var/run/secrets: No such", "/sandbox-loader: No such",
		"chmod: /sandbox-guest: Read-only", "'/sandbox-guest': Read-only", "\n0\n",
	} {
		if !strings.Contains(told, want) {
			t.Errorf("want %q in %s", want, told)
		}
	}
	enginetest.ClusterAdmin(t, "", "wait", "--for", "condition=Ready", "--timeout", "1m", "pod/"+w.pod())
	if log := enginetest.ClusterAdmin(t, "", "logs", "--all-containers", w.pod()); log != "" {
		t.Errorf("the pod's log holds %q", log)
	}
	if object := enginetest.ClusterAdmin(t, "", "get", "pod", w.pod(), "--output", "yaml"); strings.Contains(object, "canary") {
		t.Errorf("the pod's object holds a canary: %s", object)
	}
	w.run("stop", w.Session().ID).OK()
}
