//go:build linux

package engines_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

// cable is a relay to the remote engine that a test can break.
type cable struct {
	mu    sync.Mutex
	wires []*strand
}

// strand is one connection through a cable.
type strand struct {
	near, far net.Conn
	// dead makes it drop every byte, and pass on no end, as a network does that has failed.
	dead atomic.Bool
}

// throughCable has later commands reach the engine through a new cable.
func (w world) throughCable(t *testing.T) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c, engine := &cable{}, enginetest.RemoteAddress(t, "tls")
	if w.target.IsCluster() {
		engine = clusterAddress(t)
		w.editKubeconfig(engine, listener.Addr().String())
	} else {
		w.Setenv("DOCKER_HOST=tcp://" + listener.Addr().String())
	}
	t.Cleanup(func() {
		if !w.target.IsCluster() {
			w.removeVolumes()
		}
		_ = listener.Close()
		c.each((*strand).close)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", engine)
			if err != nil {
				_ = near.Close()
				continue
			}
			s := &strand{near: near, far: far}
			c.mu.Lock()
			c.wires = append(c.wires, s)
			c.mu.Unlock()
			go s.carry(near, far)
			go s.carry(far, near)
		}
	}()
	return c
}

func (c *cable) each(do func(*strand)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.wires {
		do(s)
	}
}

func (s *strand) close() { _, _ = s.near.Close(), s.far.Close() }

func (s *strand) silence() { s.dead.Store(true) }

func (s *strand) carry(from io.Reader, to io.Writer) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if !s.dead.Load() {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			break
		}
	}
	if !s.dead.Load() {
		s.close()
	}
}

// onEachMirror runs a test on remote Docker and on the cluster.
func onEachMirror(t *testing.T, test func(*testing.T, world)) {
	t.Run("docker", func(t *testing.T) { test(t, remoteWorld(t)) })
	t.Run("kubernetes", func(t *testing.T) { test(t, clusterWorld(t)) })
}

func TestACutConnectionCostsOneCall(t *testing.T) {
	t.Parallel()
	onEachMirror(t, func(t *testing.T, w world) { w.survivesCut(t, (*strand).close) })
	t.Run("silent", func(t *testing.T) { remoteWorld(t).survivesCut(t, (*strand).silence) })
}

func (w world) survivesCut(t *testing.T, cut func(*strand)) {
	c := w.throughCable(t)
	w.Setenv("SANDBOX_HEARTBEAT=8s")
	w.costsOneCall(func() { c.each(cut) }, "the connection to it broke")
}

// costsOneCall has a mishap strike a task's second call, and expects the user to be told so.
func (w world) costsOneCall(mishap func(), told string) {
	model := w.Model(
		fakemodel.Use(tools.RunShellCommand{Command: "echo first >kept; echo home >~/kept"}),
		fakemodel.Use(tools.RunShellCommand{Command: "echo at-$((1+1)); sleep 600"}),
		fakemodel.Use(tools.RunShellCommand{Command: "cat kept ~/kept"}),
		fakemodel.Say("done"))
	p := w.Start(w.command("run", "--yes", "work"))
	wait.Until(w.T, "the second command runs", func() bool { return w.Printed("at-2") })
	mishap()
	p.Wait().OK().Says("done", told)
	requests := model.Requests()
	lost, next := fmt.Sprint(requests[2].Results()), fmt.Sprint(requests[3].Results())
	if !strings.Contains(lost, "may not have finished") || !strings.Contains(next, "first\nhome\n") {
		w.T.Errorf("the model was told %s, and then %s", lost, next)
	}
}

// The engine never learns that the connection has gone, so only the missing heartbeat can end the container.
func TestAContainerEndsWhenItsHostHasGone(t *testing.T) {
	t.Parallel()
	onEachMirror(t, func(t *testing.T, w world) {
		c := w.throughCable(t)
		w.Setenv("SANDBOX_HEARTBEAT=6s")
		// It stays quiet for longer than the timeout, and lives through that while its host is there.
		p := w.Start(w.command("exec", "--", "sh", "-c", "sleep 8; echo at-$((1+1)); sleep 600"))
		wait.Until(t, "the command has waited", func() bool { return w.Printed("at-2") })
		c.each((*strand).silence)
		if err := p.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		p.Wait()
		if w.target.IsCluster() {
			w.awaitEndedPods()
		}
		wait.Until(t, "no container is left", func() bool { return len(w.containers()) == 0 })
	})
}
