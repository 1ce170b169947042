package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// dialPublished connects to the container of the moment, so a published port outlasts any one of them.
func (r *running) dialPublished(ctx context.Context, port int) (net.Conn, error) {
	// A visitor may come while the launch is still writing the stage, so only the container is read.
	r.mu.Lock()
	c := r.container
	r.mu.Unlock()
	if c == nil {
		return nil, errors.New("the container has not started")
	}
	if err := c.wait(ctx); err != nil {
		return nil, err
	}
	return c.link.Dial(ctx, port)
}

func (r *running) announcePorts() {
	for _, m := range r.ports.Mappings {
		r.cfg.Sink.Notice(fmt.Sprintf("Port %d of the sandbox is at http://localhost:%d", m.Container, m.Host))
	}
}
