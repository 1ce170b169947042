package network

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/wire"
)

// withoutProxy starts a script whose programs have no proxy variables.
const withoutProxy = "unset HTTP_PROXY http_proxy HTTPS_PROXY https_proxy ALL_PROXY all_proxy NODE_USE_ENV_PROXY; "

// reachedDirectly runs a script without the grant and with it, when it must print want.
func (u user) reachedDirectly(s *harness.Site, script, want string) {
	u.T.Helper()
	u.refused(s, withoutProxy+script)
	u.sh(withoutProxy+script, s).OK().Says(want)
	records := u.records(s)
	if len(records) == 0 || slices.ContainsFunc(records, func(n event.Network) bool { return n.Protocol != "tcp" || !n.Allowed }) {
		u.T.Errorf("recorded %+v", records)
	}
}

func TestNodeWithoutTheProxy(t *testing.T) {
	machine.NeedPrograms(t, "node")
	u := newUser(t)
	s := u.ServeTLS(files{"/": "page"})
	u.Write("get.mjs", `import https from "node:https";
		const url = process.argv[2];
		const pages = await Promise.all(Array.from({length: 20}, async () => (await fetch(url)).text()));
		https.get(url, response => response.on("data", data => console.log(pages.length, pages[19], "and", String(data))));`)
	u.reachedDirectly(s, "node get.mjs "+s.URL, "20 page and page")
}

func TestJavaWithoutTheProxy(t *testing.T) {
	machine.NeedPrograms(t, "javac")
	u := newUser(t)
	s := u.Serve(files{"/": "page for Java"})
	u.Write("Get.java", `class Get { public static void main(String[] args) throws Exception {
		new java.net.URL(args[0]).openStream().transferTo(System.out); } }`)
	u.reachedDirectly(s, "java -XX:TieredStopAtLevel=1 Get.java "+s.URL, "page for Java")
}

func TestMavenWithoutTheProxy(t *testing.T) {
	machine.NeedPrograms(t, "mvn")
	u := newUser(t)
	const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>"
	project := func(body string) string {
		return "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>" + body + "</project>"
	}
	s := u.Serve(files{"/test/parent/1/parent-1.pom": project(parent)})
	u.Write("pom.xml", project("<parent>"+parent+"<relativePath/></parent><artifactId>child</artifactId>"))
	u.Write("settings.xml", "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>"+s.URL+"</url></mirror></mirrors></settings>")
	u.reachedDirectly(s, "MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --settings settings.xml validate", "BUILD SUCCESS")
}

// uploadPack is an SSH server that answers any command with git's own side of a fetch from origin.
func uploadPack(t *testing.T, origin string) func(net.Conn) {
	_, key, err := ed25519.GenerateKey(nil)
	must.Succeed(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must.Succeed(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	return func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			channel, requests, err := offered.Accept()
			if err != nil {
				return
			}
			for request := range requests {
				_ = request.Reply(request.Type == "exec", nil)
				if request.Type == "exec" {
					git := exec.Command("git", "upload-pack", origin)
					git.Stdin, git.Stdout = channel, channel
					_ = git.Run()
					_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(git.ProcessState.ExitCode())}))
					_ = channel.Close()
				}
			}
		}
	}
}

func TestGitOverSSH(t *testing.T) {
	machine.NeedPrograms(t, "ssh")
	u := newUser(t)
	_, origin := u.gitServer()
	s := u.ServeTCP("127.0.0.1", uploadPack(t, origin))
	script := `cd /tmp; GIT_SSH_COMMAND="ssh -o StrictHostKeyChecking=accept-new" git clone -q ssh://git@` + s.Host + "/origin; cat origin/README"
	u.reachedDirectly(s, script, "from the origin")
}

func TestABareAddressMeetsThePolicy(t *testing.T) {
	u := newUser(t)
	own, err := net.InterfaceAddrs()
	must.Succeed(t, err)
	i := slices.IndexFunc(own, func(a net.Addr) bool { return a.(*net.IPNet).IP.To4().IsGlobalUnicast() })
	if i < 0 {
		machine.Lacks(t, "a network address beside loopback")
	}
	address := own[i].(*net.IPNet).IP.String()
	s := u.ServeTCP(address, harness.Echo)
	s.Host = net.JoinHostPort(address, s.Port)
	// One socket blocks and one does not; one is for IPv6, as Java's are.
	u.Write("echo.py", `
import os, socket, sys
address, port = sys.argv[1], int(sys.argv[2])
for family, host, timeout in (socket.AF_INET, address, None), (socket.AF_INET6, "::ffff:" + address, 60):
    s = socket.socket(family)
    s.settimeout(timeout)
    s.connect((host, port))
    s.send(b"echo")
    print(s.recv(9).decode(), os.get_blocking(s.fileno()), s.get_inheritable(), end="; ")
`)
	script := "python3 echo.py " + address + " " + s.Port
	u.sh(script).Says("--allow-host " + s.Host)
	u.reachedDirectly(s, script, "echo True False; echo False False")
}

func TestTheNameInsideADirectConnectionIsChecked(t *testing.T) {
	u := newUser(t)
	s := u.Serve(files{"/": "page"})
	u.sh(withoutProxy+"curl -sS -H 'Host: other.invalid' "+s.URL, s).OK().Says("the connection was allowed for").Omits("page")
	u.sh(withoutProxy+"curl -sS "+s.URL, s).OK().Says("page")
}

func TestAForwardedPortKeepsItsRules(t *testing.T) {
	u := newUser(t)
	s := u.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "served ", r.Method) }))
	port := s.Port
	u.Run("exec", "--forward", port, "--", "curl", "-sS", "-X", "PUT", "localhost:"+port).OK().Says("served PUT")

	u.Profile("reader", fmt.Sprintf("network: {rules: [{host: %q, methods: [GET]}]}", s.Host))
	script := fmt.Sprintf("for method in GET PUT; do curl -sS -X $method -H 'Host: %s' localhost:%s; done", s.Host, port)
	u.Run("exec", "--profile", "reader", "--forward", port, "--", "sh", "-c", script).OK().Says("served GET").Omits("served PUT")
}

func TestBadForwards(t *testing.T) {
	u := newUser(t)
	for _, port := range []string{"0", "65536", "db", "5432:5432", ""} {
		u.Run("exec", "--forward", port, "--", "true").Exits(2).Says("is not a port")
	}
	u.Run("exec", "--profile", "readonly", "--forward", "5432", "--", "true").Exits(2).Says("has no network")
}

func TestFloodsAreRefusedAndLeaveTheNetworkWorking(t *testing.T) {
	u := newUser(t)
	s := u.ServeTCP("127.0.0.1", harness.Echo)
	u.Write("flood.py", `
import random, socket, sys
def connect():
    s = socket.create_connection(("host.sandbox.internal", int(sys.argv[1])))
    s.send(b"echo")
    if s.recv(9) != b"echo":
        raise ConnectionError
    return s
def insist():
    while True:
        try:
            return connect()
        except ConnectionError:
            pass

dns = socket.socket(type=socket.SOCK_DGRAM)
dns.connect(("`+wire.NameServer+`", 53))
for i in range(20000):
    dns.send(random.randbytes(i % 600))
    dns.send(b"\0\0\1\0\0\1\0\0\0\0\0\0\x08%08d\7invalid\0\0\1\0\1" % i)

held = [insist() for _ in range(`+fmt.Sprint(wire.MaxGuestStreams)+`)]
refused = 0
for _ in range(300):
    try:
        held.append(connect())
    except ConnectionRefusedError:
        refused += 1
print("refused", refused)
held.clear()
insist()
print("works again")
`)
	result := u.sh("python3 flood.py "+s.Port, s).OK().Says("refused 300", "works again")
	if strings.Count(result.Stderr, "were open already") != 1 {
		t.Errorf("want one line about the flood: %s", result)
	}
}

func TestADirectConnectionWaitsForTheQuestion(t *testing.T) {
	u := newUser(t)
	s := u.ServeTCP("127.0.0.1", harness.Echo)
	// The answer is typed only once connect has returned, which is when a refusal can no longer be its error.
	u.Write("ask.py", fmt.Sprintf(`
import socket
s = socket.create_connection((%q, %s))
print("connect", "returned", flush=True)
try:
    s.send(b"echo")
    print("got", s.recv(9).decode() or "nothing")
except ConnectionError:
    print("got nothing")
`, hostrule.Loopback, s.Port))
	for _, c := range []struct {
		key, want string
		visits    int64
	}{{"n", "got nothing", 0}, {"s", "got echo", 1}} {
		model := u.Model(fakemodel.Shell("python3 ask.py"), fakemodel.Say("done"))
		term := u.OnTerminal(u.Command("run", "--yes", "connect"))
		term.Expect("Allow a connection to " + s.Host)
		term.Expect("[n]o")
		u.AwaitPrinted("connect returned")
		term.Type(c.key + "\r")
		term.Wait().OK()
		if got := told(t, model, 1); !strings.Contains(got, c.want) || s.Requests.Load() != c.visits {
			t.Errorf("after %q the server had %d visits, and the model was told %s", c.key, s.Requests.Load(), got)
		}
	}
}
