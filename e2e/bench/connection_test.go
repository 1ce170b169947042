package bench_test

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

// timeConnections prints the median milliseconds of a connection through the proxy, and of one without it.
const timeConnections = `
import os, socket, statistics, sys, time
host, port = sys.argv[1], int(sys.argv[2])
proxy = ("127.0.0.1", int(os.environ["HTTP_PROXY"].rsplit(":", 1)[1]))
def proxied():
    s = socket.create_connection(proxy)
    s.send(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in s.recv(99)
    return s
def direct():
    return socket.create_connection((host, port))
times = {proxied: [], direct: []}
for _ in range(500):
    for connect in times:
        start = time.perf_counter()
        with connect() as s:
            s.send(b"x")
            assert s.recv(1) == b"x"
        times[connect].append(time.perf_counter() - start)
print(*(1000 * statistics.median(each) for each in times.values()))
`

// BenchmarkConnection sets a lookup, a connection and one echoed byte without the proxy against the same by CONNECT.
func BenchmarkConnection(b *testing.B) {
	u := harness.New(b)
	port := u.ServeTCP("127.0.0.1", harness.Echo).Port
	r := u.Run("exec", "--allow-host", hostrule.Loopback+":"+port, "--", "python3", "-c", timeConnections, hostrule.Loopback, port).OK()
	var proxied, direct float64
	if _, err := fmt.Sscan(r.Stdout, &proxied, &direct); err != nil {
		b.Fatal(r)
	}
	b.ReportMetric(proxied, "proxy-ms")
	b.ReportMetric(direct, "direct-ms")
	b.ReportMetric(direct-proxied, "more-ms")
	b.ReportMetric(direct/proxied, "direct/proxy")
}
