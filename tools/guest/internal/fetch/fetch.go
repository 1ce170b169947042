// Package fetch carries out web_fetch. It runs in the guest and distrusts every server: size, time and redirects are
// bounded. It decides nothing about which hosts may be reached. Every connection but those to the container's own
// loopback goes to the host's gateway, each redirect's included.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

const (
	maxURL       = 8000
	maxRedirects = 10
	maxHeaders   = 64 << 10
	// maxCalls is how many responses are in memory at once.
	maxCalls = 4
	// refusedHeader carries the gateway's reason for not passing a request on.
	refusedHeader = "X-Sandbox-Refused"
)

// Fetcher fetches URLs. It may be used from many goroutines.
type Fetcher struct {
	client func() *http.Client
	// headTimeout is long because the gateway holds a connection while it asks the user.
	headTimeout, localTimeout, bodyTimeout time.Duration

	calls      chan struct{}
	converting sync.Mutex
}

// New returns a Fetcher that uses the HTTP proxy at proxyURL, and trusts the PEM certificates in authorities beside
// the image's own. It does no work until the first fetch.
func New(proxyURL string, authorities []byte) *Fetcher {
	return &Fetcher{
		client:      sync.OnceValue(func() *http.Client { return newClient(proxyURL, authorities) }),
		headTimeout: 2 * time.Minute, localTimeout: 30 * time.Second, bodyTimeout: 20 * time.Second,
		calls: make(chan struct{}, maxCalls),
	}
}

func newClient(proxyURL string, authorities []byte) *http.Client {
	config := &tls.Config{}
	if len(authorities) > 0 {
		config.RootCAs, _ = x509.SystemCertPool()
		if config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy: func(r *http.Request) (*url.URL, error) {
				if isLoopback(r.URL) {
					return nil, nil
				}
				return url.Parse(proxyURL)
			},
			OnProxyConnectResponse: func(_ context.Context, _ *url.URL, r *http.Request, resp *http.Response) error {
				if resp.StatusCode != http.StatusOK {
					return refusal(r.Host, resp)
				}
				return nil
			},
			TLSClientConfig:        config,
			TLSHandshakeTimeout:    20 * time.Second,
			MaxResponseHeaderBytes: maxHeaders,
			// A connection that stayed open would be in the gateway's record only at the end of the session.
			DisableKeepAlives: true,
		},
		CheckRedirect: func(r *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("more than %d redirects, probably a loop", maxRedirects)
			}
			if isLoopback(r.URL) && !isLoopback(via[len(via)-1].URL) {
				return fmt.Errorf("a remote server redirected to %.200s, inside the sandbox; fetch that yourself if you mean to", r.URL)
			}
			return checkURL(r.URL)
		},
	}
}

// Fetch gets a URL. Any answer of a server is an Output, whatever its status.
func (f *Fetcher) Fetch(ctx context.Context, a tools.WebFetch) tools.Result {
	output, err := f.fetch(ctx, strings.TrimSpace(a.URL))
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
			err = fmt.Errorf("%w; the server's certificate is not trusted, or the image has no ca-certificates", err)
		}
		return wire.Failure(fmt.Errorf("fetching %.200s: %.1000s", a.URL, err.Error()))
	}
	return tools.Result{Output: output}
}

func (f *Fetcher) fetch(ctx context.Context, address string) (string, error) {
	if len(address) > maxURL {
		return "", fmt.Errorf("a URL can have at most %d bytes", maxURL)
	}
	select {
	case f.calls <- struct{}{}:
		defer func() { <-f.calls }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	if err := checkURL(req.URL); err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", "sandbox (web_fetch)")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")

	wait := f.headTimeout
	if isLoopback(req.URL) {
		wait = f.localTimeout
	}
	headTimer := time.AfterFunc(wait, func() { cancel(fmt.Errorf("no answer within %v", wait)) })
	resp, err := f.client().Do(req)
	headTimer.Stop()
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	// Over TLS, and on loopback, this header could only be a server posing as the gateway.
	if final := resp.Request.URL; resp.Header.Get(refusedHeader) != "" && final.Scheme == "http" && !isLoopback(final) {
		return "", refusal(final.Host, resp)
	}
	bodyTimer := time.AfterFunc(f.bodyTimeout, func() { cancel(fmt.Errorf("it had not ended after %v", f.bodyTimeout)) })
	defer bodyTimer.Stop()
	return f.render(resp), nil
}

func checkURL(u *url.URL) error {
	switch {
	case u.Scheme == "file":
		return errors.New("only http and https URLs can be fetched; read_file reads a file")
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("only full http and https URLs can be fetched, such as https://example.com/page")
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	if strings.EqualFold(u.Hostname(), "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && (addr.IsLoopback() || addr.IsUnspecified())
}

// refusal turns the gateway's answer into an error that holds its reason.
func refusal(host string, resp *http.Response) error {
	reason := cmp.Or(resp.Header.Get(refusedHeader), resp.Status)
	if resp.StatusCode == http.StatusForbidden {
		return fmt.Errorf("the sandbox refused the connection to %s: %s", host, reason)
	}
	return fmt.Errorf("the sandbox could not reach %s: %s", host, reason)
}
