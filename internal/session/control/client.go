package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
)

// ErrNotRunning says that no process has the session open.
var ErrNotRunning = errors.New("is not running")

// dialTimeout covers the moments in which a process has the session open and does not listen: its first and its last.
const dialTimeout = 5 * time.Second

// Client makes one request of a running session. Close it.
type Client struct {
	// Events, if set, gets what the user should hear of during Exec.
	Events event.Sink

	conn *conn
	ref  string
}

// Dial connects to the process that holds a session. The session's lock says whether there is one, so a socket that a
// dead process left counts for nothing.
func Dial(ctx context.Context, store session.Store, meta session.Meta) (*Client, error) {
	deadline := time.Now().Add(dialTimeout)
	for store.InUse(meta.ID) {
		var c net.Conn
		err := withAddress(store.Paths(meta.ID).Socket(), func(address string) (err error) {
			c, err = new(net.Dialer).DialContext(ctx, "unix", address)
			return err
		})
		switch {
		case err == nil:
			return &Client{conn: newConn(c), ref: meta.Ref()}, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case time.Now().After(deadline):
			return nil, fault.New(fault.Failed, fmt.Errorf("session %s %w, which does not answer: %w", meta.Ref(), session.ErrInUse, err),
				"`sandbox apply` may be at work on it, or an older release may have started it. Use the terminal in which it runs.")
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, fault.New(fault.Failed, fmt.Errorf("session %s %w", meta.Ref(), ErrNotRunning),
		fmt.Sprintf("`sandbox logs %[1]s` shows how it ended, and --resume %[1]s continues it.", meta.Ref()))
}

// Close ends the request. It can be called twice.
func (c *Client) Close() { _ = c.conn.Close() }

// Allow lets the session connect to a host until it ends.
func (c *Client) Allow(ctx context.Context, host string) error {
	return c.request(ctx, message{Op: opAllow, Host: host}, func(message) {})
}

// Stop makes the session wind down, as Ctrl-C does. It does not wait for the end.
func (c *Client) Stop(ctx context.Context) error {
	err := c.request(ctx, message{Op: opStop}, func(message) {})
	if errors.Is(err, ErrNotRunning) {
		return nil
	}
	return err
}

// request sends the first message, and hands each one that comes before the answer to handle.
func (c *Client) request(ctx context.Context, first message, handle func(message)) error {
	if err := c.conn.send(first); err != nil {
		return c.lost(ctx)
	}
	_, err := c.answer(ctx, handle)
	return err
}

// answer waits for the answer to a request that has been sent, and hands each message before it to handle. The status
// is a command's exit code.
func (c *Client) answer(ctx context.Context, handle func(message)) (status int, err error) {
	stop := context.AfterFunc(ctx, c.Close)
	defer stop()
	for {
		m, err := c.conn.receive()
		if err != nil {
			return 0, c.lost(ctx)
		}
		if m.Op == opDone {
			return m.Status, m.Failure.err()
		}
		handle(m)
	}
}

// lost explains a connection that ended before its answer.
func (c *Client) lost(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.Failed, fmt.Errorf("session %s %w any more", c.ref, ErrNotRunning),
		fmt.Sprintf("Its changes are kept, and --resume %s continues it.", c.ref))
}
