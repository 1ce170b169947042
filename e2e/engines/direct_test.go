//go:build linux

package engines_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
)

// greet speaks first, and no protocol that the gateway knows.
func greet(conn net.Conn) { _, _ = io.WriteString(conn, "welcome") }

// direct shows DNS and plain TCP with no proxy, and that a server of the project can have the port of a granted one.
func direct(t *testing.T, w world) {
	granted := w.ServeTCP("127.0.0.1", greet)
	forwarded := w.ServeTCP("127.0.0.1", greet)
	other := w.ServeTCP("127.0.0.1", greet)
	w.Write("direct.py", `
import socket, sys
granted, forwarded, other = map(int, sys.argv[1:])
def visit(label, host, port):
    try:
        print(label, socket.create_connection((host, port)).recv(99).decode())
    except ConnectionError:
        print(label, "refused")
print("address", socket.gethostbyname("nowhere.invalid"))
visit("granted", "host.sandbox.internal", granted)
visit("forwarded", "localhost", forwarded)
visit("other", "host.sandbox.internal", other)
visit("unknown", "nowhere.invalid", 443)
own = socket.create_server(("0.0.0.0", granted))
visit("beside our own:", "host.sandbox.internal", granted)
socket.create_connection(("localhost", granted)).send(b"answers")
print("our own", own.accept()[0].recv(99).decode())
`)
	script := fmt.Sprintf("python3 direct.py %s %s %s", granted.Port, forwarded.Port, other.Port)
	result := w.sh(script, "--allow-host", granted.Host, "--forward", forwarded.Port)
	result.Says("address 127.128.", "granted welcome", "forwarded welcome", "other refused", "unknown refused",
		"beside our own: welcome", "our own answers")
	if other.Requests.Load() != 0 {
		t.Error("a port that was not granted was reached")
	}
	refused := []string{"nowhere.invalid:443"}
	if w.target.Runtime == "runsc" {
		result.Says("Nothing is traced")
	} else {
		result.Omits("Nothing is traced")
		refused = append(refused, other.Host)
	}
	for _, host := range refused {
		isRecord := func(e event.Event) bool { return e.Network != nil && e.Network.Host == host && !e.Network.Allowed }
		if !slices.ContainsFunc(w.Journal(), isRecord) {
			t.Errorf("the refusal of %s is not on record", host)
		}
	}
}
