package realguest_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/tools"
)

// shout answers after the client has closed its half.
func shout(conn net.Conn) {
	said, _ := io.ReadAll(conn)
	_, _ = conn.Write(bytes.ToUpper(said))
}

func TestProxyClientsReachTheHost(t *testing.T) {
	t.Parallel()
	b := start(t, options{proxy: shout})
	harness.Has(t, b.run("for i in $(seq 200); do echo hello | nc 127.0.0.1 ${HTTP_PROXY##*:}; done | grep -c HELLO"), "\n200\n")
}

func TestAFloodOfProxyClientsWaitsAndLeavesToolsWorking(t *testing.T) {
	t.Parallel()
	var open, served atomic.Int64
	release := make(chan struct{})
	b := start(t, options{proxy: func(net.Conn) {
		if open.Add(1) > wire.MaxGuestStreams {
			t.Error("too many clients at once")
		}
		<-release
		open.Add(-1)
		served.Add(1)
	}})
	const clients = wire.MaxGuestStreams + 50
	// Each client leaves at once; its connection stays the host's until the host closes it.
	harness.Has(t, b.run(fmt.Sprintf("for i in $(seq %d); do nc 127.0.0.1 ${HTTP_PROXY##*:} -e true; done", clients)), "Exit code: 0")
	wait.Until(t, "the host has its share", func() bool { return open.Load() == wire.MaxGuestStreams })
	harness.Has(t, b.run("echo alive"), "alive")
	close(release)
	wait.Until(t, "the rest are served", func() bool { return served.Load() == clients })
}

func TestDial(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	if _, err := b.Dial(t.Context(), 8000); err == nil || errors.Is(err, link.ErrLost) || !strings.Contains(err.Error(), "refused") {
		t.Fatalf("a closed port gave %v", err)
	}
	b.call(tools.RunShellCommand{Command: "nc -l -p 8000 -e wc -c", IsBackground: true})
	var conn net.Conn
	wait.Until(t, "the server listens", func() bool {
		conn, _ = b.Dial(t.Context(), 8000)
		return conn != nil
	})
	defer conn.Close()
	_, _ = conn.Write(make([]byte, 1<<20))
	_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	if got, err := io.ReadAll(conn); string(got) != "1048576\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNodeAndJavaHearOfTheAuthoritiesOnceTheyAreInUse(t *testing.T) {
	t.Parallel()
	b := start(t, options{setup: wire.Setup{Env: []string{"JAVA_TOOL_OPTIONS=-Xmx1g"}, Authorities: []byte("OURS\n"), AuthoritiesIdle: true}})
	const show = `echo "others: $(tail -1 $SSL_CERT_FILE), node: $(tail -1 ${NODE_EXTRA_CA_CERTS:-/dev/null}), java: $JAVA_TOOL_OPTIONS."`
	harness.Has(t, b.run(show), "others: OURS, node: , java: -Xmx1g.")
	if err := b.UseAuthorities(t.Context()); err != nil {
		t.Fatal(err)
	}
	after := b.run(show)
	harness.Has(t, after, "others: OURS, node: OURS, java: -Djavax.net.ssl.trustStore=/")
	harness.Has(t, after, " -Xmx1g.")
}
