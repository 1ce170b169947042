package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// dialPublished connects to the container of the moment, so a published port outlasts any one of them.
func (s *Session) dialPublished(ctx context.Context, port int) (net.Conn, error) {
	// A client may come while the launch is still writing the stage, so only the container is read.
	s.mu.Lock()
	c := s.container
	s.mu.Unlock()
	if c == nil {
		return nil, errors.New("the container has not started")
	}
	if err := c.wait(ctx); err != nil {
		return nil, err
	}
	return c.link.Dial(ctx, port)
}

func (s *Session) announcePorts() {
	for _, m := range s.ports.Mappings {
		s.sink.Notice(fmt.Sprintf("Port %d of the sandbox is at http://localhost:%d", m.Container, m.Host))
	}
}
