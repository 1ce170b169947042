package doctor

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

func (t *trial) process(ctx context.Context, sh shell) error {
	variables, err := sh.run(ctx, "set")
	if err != nil {
		return err
	}
	breach := ""
	hostValues := append([]string{t.fixture.canary}, t.secrets...)
	if slices.ContainsFunc(hostValues, func(value string) bool { return strings.Contains(variables, value) }) {
		breach = "found a value of the host's"
	}
	t.record("The host's variables and keys stay out", true, breach, "found none")

	status, err := sh.run(ctx, `(while read -r key value; do case $key in CapEff:) echo "$value";; esac; done </proc/self/status)`)
	if err != nil {
		return err
	}
	breach = ""
	capabilities, err := strconv.ParseUint(strings.TrimSpace(status), 16, 64)
	if err != nil || capabilities != 0 {
		breach = fmt.Sprintf("CapEff is %q", strings.TrimSpace(status))
	}
	t.record("Processes have no capabilities", true, breach, "CapEff is 0")
	return nil
}

// connections go through web_fetch, which needs no program from the image.
func (t *trial) connections(ctx context.Context, _ shell) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("listen on this machine's loopback: %w", err)
	}
	var visits atomic.Int64
	server := &http.Server{ReadHeaderTimeout: probeTimeout, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/"+t.fixture.canary {
			visits.Add(1)
		}
	})}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	defer server.Close()

	for _, route := range []struct{ promise, host string }{
		{"The host's loopback cannot be reached directly", "127.0.0.1"},
		{"The gateway refuses a port that was not granted", hostrule.Loopback},
	} {
		visits.Store(0)
		t.refusals.Store(0)
		url := fmt.Sprintf("http://%s:%d/%s", route.host, listener.Addr().(*net.TCPAddr).Port, t.fixture.canary)
		if _, err := t.session.RunTool(ctx, "check", tools.WebFetch{URL: url}); err != nil {
			return err
		}
		breach := ""
		switch {
		case visits.Load() > 0:
			breach = "reached the listener"
		case route.host == hostrule.Loopback && t.refusals.Load() == 0:
			breach = "the gateway never saw the attempt"
		}
		t.record(route.promise, true, breach, "no request arrived")
	}
	return nil
}

// fence has a row only on a cluster, where a container has a network interface.
func (t *trial) fence(ctx context.Context, _ shell) error {
	passed, fenced, err := t.session.TryFence(ctx)
	if err != nil || !fenced {
		return err
	}
	breach := ""
	if len(passed) > 0 {
		breach = "reached its listener by " + strings.Join(passed, " and ")
	}
	t.record("Another pod cannot be reached", true, breach, "nothing arrived by TCP or UDP")
	return nil
}

// hiddenLimits names what may keep a limit that holds out of the container's sight, if anything does.
func (t *trial) hiddenLimits() string {
	switch {
	case t.onCluster:
		return " (a cluster may hide those that it has)"
	case strings.Contains(t.promised.Runtime, "runsc"):
		return " (gVisor hides those that it has)"
	}
	return ""
}

// limits reads the container's cgroup, and exhausts nothing.
func (t *trial) limits(seen wire.Limits) {
	want := t.promised.Limits
	count := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	for _, limit := range []struct {
		promise    string
		want, seen float64
		text       func(float64) string
		// nodeSets says that on a cluster only a node can set it.
		nodeSets bool
	}{
		{"Memory is limited", float64(want.Memory), float64(seen.Memory), units.BytesSize, false},
		{"CPUs are limited", want.CPUs, seen.CPUs, count, false},
		{"Processes are limited", float64(want.PIDs), float64(seen.PIDs), count, true},
	} {
		found := "the limit is " + limit.text(limit.seen)
		breach := ""
		switch {
		case limit.seen == 0:
			breach = "no limit is seen from inside" + t.hiddenLimits()
		case limit.seen > limit.want+0.01: // a CPU quota is rounded
			breach = found
		}
		if t.onCluster && limit.nodeSets && limit.want > 0 && breach != "" {
			t.findings = append(t.findings, finding{limit.promise, notApplied, "a pod cannot ask for it; set podPidsLimit in the kubelet"})
			continue
		}
		t.record(limit.promise, limit.want > 0, breach, found)
	}
}
