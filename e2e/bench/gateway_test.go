package bench_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

const (
	downloadBlock  = 1 << 20
	downloadBlocks = 256
	downloadRounds = 5
)

// BenchmarkGatewayDownload sets curl's download through the gateway against the same bytes written straight to a
// container's stdin. The bytes are random, as those of archives and TLS are. Rounds alternate, and medians are compared.
func BenchmarkGatewayDownload(b *testing.B) {
	block := make([]byte, downloadBlock)
	_, _ = rand.Read(block)
	u := harness.New(b)
	host := u.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(downloadBlock*downloadBlocks))
		for range downloadBlocks {
			_, _ = w.Write(block)
		}
	})).Host

	var bare, ours []float64
	for range downloadRounds {
		u.AwaitNoContainer()
		bare = append(bare, bareAttachSpeed(b, block))
		r := u.Run("exec", "--allow-host", host, "--", "curl", "-fsS", "-o", "/dev/null", "-w", "%{size_download} %{speed_download}", "http://"+host).OK()
		var size, speed float64
		if _, err := fmt.Sscan(r.Stdout, &size, &speed); err != nil || size != downloadBlock*downloadBlocks {
			b.Fatal(r)
		}
		ours = append(ours, speed)
	}
	b.ReportMetric(median(bare)/1e6, "attach-MB/s")
	b.ReportMetric(median(ours)/1e6, "gateway-MB/s")
	b.ReportMetric(median(ours)/median(bare), "gateway/attach")
}

// bareAttachSpeed returns the bytes a second that a container takes from its stdin and throws away.
func bareAttachSpeed(b *testing.B, block []byte) float64 {
	e, err := connect.Open(b.Context(), os.Getenv("SANDBOX_ENGINE"))
	must.Succeed(b, err)
	defer e.Close()
	script := fmt.Sprintf("echo ready; dd of=/dev/null bs=%d count=%d iflag=fullblock && echo done", downloadBlock, downloadBlocks)
	c, err := e.Start(b.Context(), engine.Spec{Image: harness.Busybox(b), Command: []string{"/bin/sh", "-c", script}})
	must.Succeed(b, err)
	defer c.Close()
	lines := bufio.NewReader(c)
	_, err = lines.ReadString('\n')
	must.Succeed(b, err)
	start := time.Now()
	for range downloadBlocks {
		_, err := c.Write(block)
		must.Succeed(b, err)
	}
	_, err = lines.ReadString('\n')
	must.Succeed(b, err)
	return downloadBlock * downloadBlocks / time.Since(start).Seconds()
}
