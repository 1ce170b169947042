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
	"github.com/sandbox/sandbox/internal/testing/must"
)

// relay passes connections on to the remote engine, and lets a test break them.
type relay struct {
	mu          sync.Mutex
	connections []*connection
}

// connection joins a client, which is near, to the engine, which is far.
type connection struct {
	near, far net.Conn
	// dead makes it drop every byte, and pass on no end, as a network does that has failed.
	dead atomic.Bool
}

// throughRelay has later commands reach the engine through a new relay.
func (w world) throughRelay(t *testing.T) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	r, engine := &relay{}, enginetest.RemoteAddress(t, "tls")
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
		r.each((*connection).close)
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
			c := &connection{near: near, far: far}
			r.mu.Lock()
			r.connections = append(r.connections, c)
			r.mu.Unlock()
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return r
}

func (r *relay) each(do func(*connection)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.connections {
		do(c)
	}
}

func (c *connection) close() {
	_ = c.near.Close()
	_ = c.far.Close()
}

func (c *connection) silence() { c.dead.Store(true) }

func (c *connection) carry(from io.Reader, to io.Writer) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if !c.dead.Load() {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			break
		}
	}
	if !c.dead.Load() {
		c.close()
	}
}

// onEachMirror runs a test on remote Docker and on the cluster.
func onEachMirror(t *testing.T, test func(*testing.T, world)) {
	t.Run("docker", func(t *testing.T) { test(t, remoteWorld(t)) })
	t.Run("kubernetes", func(t *testing.T) { test(t, clusterWorld(t)) })
}

func TestACutConnectionCostsOneCall(t *testing.T) {
	t.Parallel()
	onEachMirror(t, func(t *testing.T, w world) { w.survivesCut(t, (*connection).close) })
	t.Run("silent", func(t *testing.T) { remoteWorld(t).survivesCut(t, (*connection).silence) })
}

func (w world) survivesCut(t *testing.T, cut func(*connection)) {
	r := w.throughRelay(t)
	w.Setenv("SANDBOX_HEARTBEAT=8s")
	w.costsOneCall(func() { r.each(cut) }, "the connection to it broke")
}

// costsOneCall has a failure strike a task's second call, and expects the user to be told so.
func (w world) costsOneCall(fail func(), told string) {
	model := w.Model(
		fakemodel.Shell("echo first >kept; echo home >~/kept"),
		fakemodel.Shell("echo at-$((1+1)); sleep 600"),
		fakemodel.Shell("cat kept ~/kept"),
		fakemodel.Say("done"))
	p := w.Start(w.command("run", "--yes", "work"))
	w.AwaitPrinted("at-2")
	fail()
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
		r := w.throughRelay(t)
		w.Setenv("SANDBOX_HEARTBEAT=6s")
		// It stays quiet for longer than the timeout, and lives through that while its host is there.
		p := w.Start(w.command("exec", "--", "sh", "-c", "sleep 8; echo at-$((1+1)); sleep 600"))
		w.AwaitPrinted("at-2")
		r.each((*connection).silence)
		p.Kill()
		if w.target.IsCluster() {
			w.awaitEndedPods()
		}
		w.awaitNoContainer()
	})
}
