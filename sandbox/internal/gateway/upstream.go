package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"

	"github.com/sandbox/sandbox/internal/hostrule"
)

// proxyPorts has the default port of each kind of proxy that the gateway can use.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// proxyFor returns the host's own proxy for t, or nil.
func (n network) proxyFor(scheme string, t hostrule.Target) *url.URL {
	if t.Host == hostrule.Loopback {
		return nil
	}
	via, _ := n.proxies.ProxyFunc()(&url.URL{Scheme: scheme, Host: t.String()}) // fails only in CGI
	return via
}

// dialThrough opens a tunnel through the host's own proxy. Its errors never quote the proxy's URL, which may hold a password.
func (g *Gateway) dialThrough(ctx context.Context, via *url.URL, t hostrule.Target) (net.Conn, error) {
	port, known := proxyPorts[via.Scheme]
	if !known {
		return nil, errors.New("its scheme is not http, https or socks5")
	}
	conn, err := g.network.dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, cause(err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	tunnel := conn
	switch via.Scheme {
	case "http":
		tunnel, err = requestTunnel(conn, via.User, t)
	case "https":
		secure := tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: g.trust.pool()})
		tunnel, err = requestTunnel(secure, via.User, t)
	default:
		err = requestSOCKS(conn, via, t)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, cause(err)
	}
	return tunnel, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, t hostrule.Target) (net.Conn, error) {
	head := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", t)
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		head += "Proxy-Authorization: Basic " + login + "\r\n"
	}
	if _, err := io.WriteString(conn, head+"\r\n"); err != nil {
		return nil, err
	}
	r := bufio.NewReader(io.LimitReader(conn, maxReplyHead))
	reply, err := http.ReadResponse(r, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	early, _ := r.Peek(r.Buffered())
	return &replayConn{Conn: conn, early: early}, nil
}

func requestSOCKS(conn net.Conn, via *url.URL, t hostrule.Target) error {
	dialer, err := proxy.FromURL(via, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", t.String())
	}
	return err
}

// dialled is a proxy.Dialer whose connection is already made.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

// replayConn gives back what was read ahead before it reads on.
type replayConn struct {
	net.Conn
	early []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

func (c *replayConn) CloseWrite() error { return closeWrite(c.Conn) }
