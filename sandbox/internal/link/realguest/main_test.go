// Package realguest_test tests the link with the real guest, as PID 1 of a real container.
package realguest_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/tools"
)

const guestVariable = "SANDBOX_TEST_GUEST"

// emulator is the path of a static qemu-aarch64 under `make test-arm64`, and then the guest is built for arm64.
var emulator = os.Getenv("SANDBOX_TEST_ARM64_EMULATOR")

// guestCommand runs the guest that is at path. A container has the emulator where the host has it.
func guestCommand(path string) []string {
	if emulator == "" {
		return []string{path}
	}
	return []string{emulator, path}
}

func TestMain(m *testing.M) {
	if harness.Short() {
		return
	}
	dir, err := os.MkdirTemp("", "sandbox-guest-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv(guestVariable, filepath.Join(dir, "guest"))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags", wire.GuestLinkerFlags, "-o", os.Getenv(guestVariable), "./cmd/sandbox-guest")
	build.Dir, build.Env = harness.Checkout(), append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if emulator != "" {
		build.Env = append(build.Env, "GOARCH=arm64")
	}
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the guest: %v\n%s", err, out))
	}
	m.Run()
}

const (
	memoryLimit  = 128 << 20
	processLimit = 128
)

// box is a busybox container with small limits.
type box struct {
	*link.Link
	t         testing.TB
	container engine.Container
	hello     wire.Hello

	mu     sync.Mutex
	events []event.Event
}

type options struct {
	runtime string
	setup   wire.Setup
	proxy   func(net.Conn)
	mounts  []engine.Mount
}

func startContainer(t testing.TB, runtime string, command ...string) engine.Container {
	t.Helper()
	return startWithMounts(t, runtime, nil, command...)
}

func startWithMounts(t testing.TB, runtime string, mounts []engine.Mount, command ...string) engine.Container {
	t.Helper()
	docker, err := connect.Open(t.Context(), machine.OwnEngine().Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { docker.Close() })
	spec := engine.Spec{
		Image: harness.Busybox(t), Command: command, Runtime: runtime, Memory: memoryLimit, PIDs: processLimit, CPUs: 1,
		Mounts: []engine.Mount{
			{Source: os.Getenv(guestVariable), Target: wire.GuestPath},
			{Source: t.TempDir(), Target: "/tmp", Writable: true},
			{Source: t.TempDir(), Target: "/work", Writable: true},
		},
	}
	spec.Mounts = append(spec.Mounts, mounts...)
	if emulator != "" {
		spec.Mounts = append(spec.Mounts, engine.Mount{Source: emulator, Target: emulator})
	}
	// gVisor's own kernel needs more than these, and a benchmark must not be throttled.
	if _, benchmark := t.(*testing.B); benchmark || runtime != "" {
		spec.Memory, spec.PIDs, spec.CPUs = 0, 0, 0
	}
	container, err := docker.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		container.Close()
		_ = docker.Remove(context.Background(), container.ID())
	})
	return container
}

func start(t testing.TB, o options) *box {
	t.Helper()
	b := &box{t: t, container: startWithMounts(t, o.runtime, o.mounts, guestCommand(wire.GuestPath)...)}
	o.setup.Workspace, o.setup.CommandTimeout = "/work", wait.Timeout
	sink := func(e event.Event) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.events = append(b.events, e)
	}
	var err error
	if b.Link, b.hello, err = link.Open(t.Context(), b.container, o.setup, link.Handlers{Proxy: o.proxy, Sink: sink}); err != nil {
		t.Fatalf("%v\n%s", err, b.container.Stderr())
	}
	t.Cleanup(func() { b.Close() })
	return b
}

// call returns a result's output and error together.
func (b *box) call(args tools.Args) string {
	b.t.Helper()
	result, err := b.Call(b.t.Context(), "id", args)
	if err != nil {
		time.Sleep(100 * time.Millisecond) // for the guest's last words
		b.t.Fatalf("%.100s: %v\n%s", args.Subject(), err, b.container.Stderr())
	}
	return result.Output + result.Error
}

func (b *box) run(command string) string {
	b.t.Helper()
	return b.call(tools.RunShellCommand{Command: command})
}

// printed returns the pieces of a job's output, or for zero of the commands'.
func (b *box) printed(job int) (pieces []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.events {
		if e.Output != nil && e.Output.Job == job {
			pieces = append(pieces, e.Output.Text)
		}
	}
	return pieces
}

func (b *box) await(job int, text string) {
	wait.Until(b.t, text+" is printed", func() bool { return strings.Contains(strings.Join(b.printed(job), ""), text) })
}

// confined ends the test unless the limits are in force, so that it may go on to do harm.
func (b *box) confined() {
	b.t.Helper()
	machine.NeedLimits(b.t)
	if want := (wire.Limits{Memory: memoryLimit, PIDs: processLimit, CPUs: 1}); b.hello.Limits != want {
		b.t.Fatalf("the limits are %+v, not %+v", b.hello.Limits, want)
	}
}
