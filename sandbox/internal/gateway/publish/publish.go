// Package publish forwards ports of the host's loopback into a sandbox. It runs on the host and reads none of the
// traffic. Every local user can connect to a published port, and a browser runs whatever the sandbox serves on it.
package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
)

const (
	maxPorts = 64
	// maxClients bounds the connections of one listener; more wait to be accepted.
	maxClients = 128
	// acceptPause follows a failure to accept, as when the process is out of descriptors.
	acceptPause = 100 * time.Millisecond
)

// Mapping is one published port.
type Mapping struct{ Host, Container int }

// Dialer connects to a port in whichever container is running now.
type Dialer func(ctx context.Context, port int) (net.Conn, error)

// Ports holds the listeners of a session.
type Ports struct {
	// Mappings has the host's ports as they were bound.
	Mappings []Mapping

	dial Dialer
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
}

// Open binds entries of the form [HOSTPORT:]PORT, all or none. A HOSTPORT of 0 picks a free one.
func Open(entries []string, dial Dialer) (*Ports, error) {
	if len(entries) > maxPorts {
		return nil, fault.New(fault.Usage, fmt.Errorf("--publish: at most %d ports can be published", maxPorts), "")
	}
	p := &Ports{dial: dial}
	p.life, p.end = context.WithCancel(context.Background())
	for _, entry := range entries {
		if err := p.Add(entry); err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

// Add binds one more entry.
func (p *Ports) Add(entry string) error {
	m, err := parse(entry)
	if err != nil {
		return err
	}
	return p.bind(m)
}

func parse(entry string) (Mapping, error) {
	outer, inner, both := strings.Cut(strings.TrimPrefix(entry, "127.0.0.1:"), ":")
	if !both {
		inner = outer
	}
	host, hostErr := strconv.ParseUint(outer, 10, 16)
	container, err := strconv.ParseUint(inner, 10, 16)
	if hostErr != nil || err != nil || container == 0 {
		return Mapping{}, fault.New(fault.Usage, fmt.Errorf("--publish %q is not PORT or HOSTPORT:PORT", entry),
			"A port is a number from 1 to 65535. It is published over TCP, on this machine's loopback only.")
	}
	return Mapping{Host: int(host), Container: int(container)}, nil
}

// bind takes both loopbacks, since a browser may mean either by "localhost".
func (p *Ports) bind(m Mapping) error {
	v4, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: m.Host})
	if err != nil {
		return bindFailure(m, err)
	}
	m.Host = v4.Addr().(*net.TCPAddr).Port
	v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: m.Host})
	if errors.Is(err, syscall.EADDRINUSE) {
		_ = v4.Close()
		return bindFailure(m, err)
	}
	// Any other error means that the machine has no IPv6.
	if err == nil {
		p.serve(v6, m.Container)
	}
	p.serve(v4, m.Container)
	p.Mappings = append(p.Mappings, m)
	return nil
}

func bindFailure(m Mapping, err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		err = fmt.Errorf("port %d of this machine is in use", m.Host)
	case errors.Is(err, os.ErrPermission):
		err = fmt.Errorf("port %d of this machine is for privileged programs", m.Host)
	}
	return fault.New(fault.Startup, fmt.Errorf("publish port %d: %w", m.Container, err),
		fmt.Sprintf("Name another with --publish HOSTPORT:%d, or have a free one picked with --publish 0:%[1]d.", m.Container))
}

func (p *Ports) serve(l *net.TCPListener, port int) {
	p.work.Go(func() {
		<-p.life.Done()
		l.Close()
	})
	p.work.Go(func() {
		room := make(chan struct{}, maxClients)
		for p.life.Err() == nil {
			client, err := l.AcceptTCP()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(acceptPause)
				continue
			}
			room <- struct{}{}
			p.work.Go(func() {
				p.forward(client, port)
				<-room
			})
		}
	})
}

// forward resets a client for whom nothing listens, which is the nearest thing to a refused connection.
func (p *Ports) forward(client *net.TCPConn, port int) {
	defer client.Close()
	server, err := p.dial(p.life, port)
	if err != nil {
		_ = client.SetLinger(0)
		return
	}
	Join(p.life, client, server)
}

// Join copies both ways, passing on half-closes, until both directions or ctx have ended. It closes both connections.
func Join(ctx context.Context, client, server net.Conn) {
	abort := func() {
		client.Close()
		server.Close()
	}
	defer abort()
	defer context.AfterFunc(ctx, abort)()
	copyOneWay := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		half, canHalfClose := to.(interface{ CloseWrite() error })
		if err != nil || !canHalfClose || half.CloseWrite() != nil {
			abort()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { copyOneWay(server, client) })
	copyOneWay(client, server)
	both.Wait()
}

// Close frees the ports and ends their connections. It can be called twice.
func (p *Ports) Close() {
	p.end()
	p.work.Wait()
}
