package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// Site is a server of the test's own. It ends with the test.
type Site struct {
	Port string
	// Host is its name and port in a container, which is also what --allow-host takes.
	Host string
	// URL leads to it from a container, and LocalURL from this machine. A TCP server has neither.
	URL, LocalURL string
	// Requests counts the requests so far, or the connections of a TCP server.
	Requests atomic.Int64
}

// Answer returns a handler that answers every request with text.
func Answer(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// Serve starts an HTTP server on loopback.
func (u *User) Serve(handler http.Handler) *Site {
	site, server := u.newServer(handler)
	server.Start()
	site.URL = "http://" + site.Host
	site.LocalURL = server.URL
	return site
}

// ServeTLS starts an HTTPS server on loopback. The user's later commands trust its certificate.
func (u *User) ServeTLS(handler http.Handler) *Site {
	u.T.Helper()
	site, server := u.newServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{u.companyCertificate()}}
	server.StartTLS()
	site.URL = "https://" + site.Host
	site.LocalURL = "https://localhost:" + site.Port
	return site
}

func (u *User) newServer(handler http.Handler) (*Site, *httptest.Server) {
	server := httptest.NewUnstartedServer(nil)
	site := siteAt(server.Listener)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.Requests.Add(1)
		handler.ServeHTTP(w, r)
	})
	// Some tests have a client break off its handshake on purpose.
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return site, server
}

// ServeTCP listens on an address of this machine, hands each connection to handle, and then closes it.
func (u *User) ServeTCP(address string, handle func(net.Conn)) *Site {
	u.T.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	must.Succeed(u.T, err)
	u.T.Cleanup(func() { _ = listener.Close() })
	site := siteAt(listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			site.Requests.Add(1)
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return site
}

// Echo sends back all that a connection receives.
func Echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func siteAt(listener net.Listener) *Site {
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // A listener's address has a port.
	return &Site{Port: port, Host: net.JoinHostPort(hostrule.Loopback, port)}
}
