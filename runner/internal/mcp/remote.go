package mcp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/policy"
)

const (
	maxOpenRequests = 64
	// shortestKey tells a key in a URL from an ordinary word of its path.
	shortestKey = 16
)

// remote is the only way of one connection's HTTP requests: to the configured origin, through the gateway.
type remote struct {
	conn    *connection
	origin  string
	headers map[string]string
	http    *http.Transport
	open    atomic.Int64
}

// dialRemote connects to the server's host, which may take a question to the user.
func (s *server) dialRemote(conn *connection, kind policy.Transport) (sdk.Transport, error) {
	endpoint, err := url.Parse(s.entry.Endpoint())
	if err != nil {
		return nil, err
	}
	first, err := s.sandbox.Dial(conn.ctx, hostPort(endpoint))
	if err != nil {
		return nil, fmt.Errorf("it cannot be reached: %w", err)
	}
	// The first request takes this connection. If there is none, it is closed at the end.
	dialled := make(chan net.Conn, 1)
	dialled <- first
	close(dialled)
	r := &remote{conn: conn, origin: origin(endpoint), headers: s.entry.Headers, http: &http.Transport{
		ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 64 << 10, IdleConnTimeout: 90 * time.Second,
		DialContext: func(_ context.Context, _, hostport string) (net.Conn, error) {
			if first := <-dialled; first != nil {
				return first, nil
			}
			return s.sandbox.Dial(conn.ctx, hostport)
		},
	}}
	conn.work.Go(func() {
		<-conn.ctx.Done()
		if unused := <-dialled; unused != nil {
			_ = unused.Close()
		}
		r.http.CloseIdleConnections()
	})
	conn.leave = func() {
		// Closing tells the server that its session is over, which a server could drag out.
		conn.work.Go(func() { _ = conn.session.Close() })
		endsWithin(conn, afterSignal)
	}
	client := &http.Client{Transport: r}
	if kind == policy.SSE {
		return &sdk.SSEClientTransport{Endpoint: s.entry.Endpoint(), HTTPClient: client}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: s.entry.Endpoint(), HTTPClient: client}, nil
}

func hostPort(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

func origin(u *url.URL) string { return u.Scheme + "://" + hostPort(u) }

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(r.conn.ctx, cancel)
	done := sync.OnceFunc(func() {
		stop()
		cancel()
		r.open.Add(-1)
	})
	response, err := r.send(request.Clone(ctx), r.open.Add(1))
	if err != nil {
		done()
		return nil, err
	}
	body := &body{Reader: &eventCounter{from: response.Body, conn: r.conn}, closer: response.Body, done: done}
	// The SDK bounds each event of a stream that it reads as one, and nothing else.
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if kind != "text/event-stream" || response.StatusCode != http.StatusOK {
		body.Reader = http.MaxBytesReader(nil, io.NopCloser(body.Reader), maxMessage)
	}
	response.Body = body
	return response, nil
}

// send refuses a request that the server may not have. open counts the requests under way, this one included.
func (r *remote) send(request *http.Request, open int64) (*http.Response, error) {
	var refusal error
	switch {
	case origin(request.URL) != r.origin:
		// A redirect or an SSE endpoint would take the headers and the arguments there.
		refusal = fmt.Errorf("it sends us on to %.200s, and only %s is configured", origin(request.URL), r.origin)
	case open > maxOpenRequests:
		refusal = fmt.Errorf("it keeps more than %d requests open", maxOpenRequests)
	}
	if refusal != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		r.conn.drop(refusal)
		return nil, refusal
	}
	for name, value := range r.headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := r.http.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		r.conn.drop(fmt.Errorf("it answered %d %s. Check its headers, and that the variables in them are set; OAuth is not supported",
			response.StatusCode, http.StatusText(response.StatusCode)))
	}
	return response, err
}

// body is a response's body that calls done when it is closed.
type body struct {
	io.Reader
	closer io.Closer
	done   func()
}

func (b *body) Close() error {
	defer b.done()
	return b.closer.Close()
}

// eventCounter counts the events in a body, each of which ends with an empty line.
type eventCounter struct {
	from io.Reader
	conn *connection
	// newlines counts the line ends since the last visible character.
	newlines int
}

func (e *eventCounter) Read(into []byte) (int, error) {
	n, err := e.from.Read(into)
	for _, b := range into[:n] {
		if b == '\n' {
			e.newlines++
			if e.newlines == 2 {
				e.conn.countMessage()
			}
		} else if b > ' ' {
			e.newlines = 0
		}
	}
	return n, err
}

// remoteSecrets returns what may be a key in an entry's headers and URL.
func remoteSecrets(s policy.MCPServer) (values []string) {
	plain := []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "User-Agent"}
	for name, value := range s.Headers {
		if !slices.Contains(plain, http.CanonicalHeaderKey(name)) {
			// A server may quote a token without the scheme before it.
			value = strings.TrimSpace(value)
			values = append(values, value, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	u, err := url.Parse(s.Endpoint())
	if err != nil {
		return values
	}
	password, _ := u.User.Password()
	values = append(values, password)
	written := cmp.Or(s.Written.HTTPURL, s.Written.URL)
	isSeparator := func(r rune) bool { return strings.ContainsRune("/?&=", r) }
	for part := range strings.FieldsFuncSeq(u.EscapedPath()+"?"+u.RawQuery, isSeparator) {
		if len(part) >= shortestKey && !strings.Contains(written, part) {
			values = append(values, part) // It came from a variable.
		}
	}
	return values
}
