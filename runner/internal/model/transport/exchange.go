package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
)

const (
	maxRequest  = 100 << 20
	maxResponse = 64 << 20
	// drainTimeout is how long to wait for the stream to end after a complete reply, so that the connection can be reused.
	drainTimeout = time.Second
)

var (
	errSilent       = errors.New("silent")
	errHugeRequest  = fmt.Errorf("the request is larger than %d MiB", maxRequest>>20)
	errHugeResponse = fmt.Errorf("the response is larger than %d MiB", maxResponse>>20)
)

// Exchange is one attempt at a request.
type Exchange struct {
	// RetryAfter is the pause that the response's header asks for, or 0.
	RetryAfter time.Duration

	// watchdog ends the attempt when the server has been silent for as long as idle.
	watchdog *time.Timer
	idle     time.Duration
	// answered says that a response has begun, and broken is why the connection failed, if it did.
	answered bool
	broken   error
}

type exchangeKey struct{}

// Complete says that the reply is whole, so that a server that keeps the stream open is not waited for.
func (x *Exchange) Complete() {
	x.idle = min(x.idle, drainTimeout)
	x.watchdog.Reset(x.idle)
}

// exchange runs one attempt. If it fails and the connection did too, that is the cause, whatever the SDK made of it.
func (e Endpoint) exchange(ctx context.Context, attempt func(context.Context, *Exchange) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x := &Exchange{idle: e.idle, watchdog: time.AfterFunc(e.idle, func() { cancel(errSilent) })}
	defer x.watchdog.Stop()

	switch err := attempt(context.WithValue(ctx, exchangeKey{}, x), x); {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errSilent):
		return Glitch(fault.New(fault.Failed, fmt.Errorf("%s sent nothing for %s", e.Host, e.idle),
			"If the model is only slow, raise "+idleVariable+", for instance to 20m."))
	case errors.Is(x.broken, errHugeRequest):
		return TooLong(x.broken)
	case errors.Is(x.broken, errHugeResponse):
		return fmt.Errorf("read from %s: %w", e.Host, x.broken)
	case x.broken != nil:
		return e.connectionFailure(x.broken, x.answered)
	default:
		return err
	}
}

// usualTransport is shared, so that the many sessions of one process reuse connections and do not leave one each.
var usualTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	ForceAttemptHTTP2:   true,
	TLSHandshakeTimeout: 20 * time.Second,
	// The connection outlasts a long command or a pause for thought; pings notice when it has died meanwhile.
	IdleConnTimeout:     10 * time.Minute,
	MaxIdleConnsPerHost: 64,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 45 * time.Second},
	WriteBufferSize:     64 << 10,
}

// Client returns an HTTP client for requests made within [Endpoint.Generate]. A nil base is the usual transport.
func Client(base http.RoundTripper) *http.Client {
	if base == nil {
		base = usualTransport
	}
	return &http.Client{
		Transport:     watchedTransport{base},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// watchedTransport bounds each request, and tells its Exchange what became of it.
type watchedTransport struct{ base http.RoundTripper }

func (t watchedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	x, ok := req.Context().Value(exchangeKey{}).(*Exchange)
	if !ok {
		return nil, errors.New("a request to the model was made outside the retry loop")
	}
	if req.ContentLength > maxRequest {
		_ = req.Body.Close()
		x.broken = errHugeRequest
		return nil, errHugeRequest
	}
	resp, err := t.base.RoundTrip(req)
	x.broken = err
	if err != nil {
		return nil, err
	}
	x.answered = true
	x.RetryAfter = retryAfter(resp.Header.Get("Retry-After"))
	x.watchdog.Reset(x.idle)
	resp.Body = &watchedBody{ReadCloser: resp.Body, x: x}
	return resp, nil
}

// retryAfter reads a Retry-After header, which holds seconds or a date.
func retryAfter(value string) time.Duration {
	const maxSeconds = 1e9 // so that the duration cannot overflow
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// watchedBody feeds the watchdog and bounds the response. It reports every failure as the end of the stream and
// keeps the cause, because the Gemini SDK would write a read error to the standard logger.
type watchedBody struct {
	io.ReadCloser
	x    *Exchange
	size int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.x.watchdog.Reset(b.x.idle)
	b.size += n
	if b.size > maxResponse {
		n, err = 0, errHugeResponse
	}
	if err != nil && err != io.EOF {
		b.x.broken = err
		return n, io.EOF
	}
	return n, err
}
