package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/docker/cli/cli/connhelper/ssh"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/termtext"
)

// overSSH has the user's own ssh run the engine's client on the other machine, which passes its stdio on to the engine.
func (e endpoint) overSSH() (dialer, error) {
	if _, err := program.Find("ssh"); err != nil {
		return nil, err
	}
	spec, err := ssh.NewSpec(e.remote)
	if err != nil {
		return nil, err
	}
	// A session opens several connections, while the terminal is in use, so ssh can ask nothing.
	flags := []string{"-T", "-a", "-x", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=30"}
	if e.access.identity != "" {
		flags = append(flags, "-i", e.access.identity)
	}
	command := []string{e.engine}
	// The address's path, if it has one, is the engine's socket on that machine.
	if strings.Trim(spec.Path, "/") != "" {
		socketFlag := "--host"
		if e.engine == engine.Podman {
			socketFlag = "--url"
		}
		command = append(command, socketFlag+"=unix://"+spec.Path)
	}
	command = append(command, "system", "dial-stdio")
	args, err := spec.Command(flags, command...)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (net.Conn, error) { return startSSH(ctx, args) }, nil
}

// sshConn is the stdin and stdout of an ssh. They close when we die, which ends it.
type sshConn struct {
	net.Conn
	kill   context.CancelFunc
	stderr bounded.Tail
	// status is set when ended is closed.
	ended  chan struct{}
	status error
}

func startSSH(ctx context.Context, args []string) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	c := &sshConn{ended: make(chan struct{})}
	c.Conn, err = net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	// The connection outlives the request that it was opened for.
	ctx, c.kill = context.WithCancel(context.WithoutCancel(ctx))
	cmd := program.Command(ctx, "ssh", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, &c.stderr
	// In a session of its own, it does not get the Ctrl-C that is meant to end one call.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 100 * time.Millisecond
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	go func() {
		defer close(c.ended)
		c.status = cmd.Wait()
	}()
	return c, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// The lock keeps another child from inheriting an end, and so from holding the connection open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "ssh"), os.NewFile(uintptr(pair[1]), "ssh"), nil
}

func (c *sshConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.explain(err)
}

func (c *sshConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.explain(err)
}

// explain replaces the error of a read or a write, often just an end of file, with the stderr of an ssh that has failed.
func (c *sshConn) explain(err error) error {
	if err == nil || errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	select {
	case <-c.ended:
		if c.status != nil {
			const maxQuoted = 600
			oneLine := strings.Join(strings.Fields(c.stderr.String()), " ")
			return fmt.Errorf("ssh ended (%w): %s", c.status, termtext.Short(oneLine, maxQuoted))
		}
	case <-time.After(time.Second):
	}
	return err
}

// Close kills ssh only after a while, so that it can still tell the other machine that the stream has ended.
func (c *sshConn) Close() error {
	time.AfterFunc(5*time.Second, c.kill)
	return c.Conn.Close()
}
