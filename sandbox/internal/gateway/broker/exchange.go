package broker

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
)

// ErrUnreadable is wrapped by the error for a response in which a credential could pass unseen.
var ErrUnreadable = errors.New("it cannot be searched for a credential")

// RoundTrip sends req, which it changes, with the credentials for t, and masks them in the response. The caller
// vouches that req is for t and that transport verifies TLS.
func (b *Broker) RoundTrip(transport http.RoundTripper, t hostrule.Target, req *http.Request) (*http.Response, error) {
	askReadable(req.Header)
	part := widenRange(req, int64(b.forms.longest))
	req.Header.Del("Sec-WebSocket-Extensions") // They compress the frames, which could then not be searched.
	// A server answers TRACE with the request itself.
	echoed := strings.EqualFold(req.Method, http.MethodTrace)
	for _, c := range b.credentials {
		if c.goesTo(t, req.URL.Scheme == "https") && !echoed {
			c.inject(req.Header)
		}
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, withoutQuotes(err)
	}
	switch {
	case resp.StatusCode == http.StatusPartialContent && part != nil:
		err = b.forms.maskPart(resp, part)
	case resp.StatusCode == http.StatusSwitchingProtocols:
		err = b.forms.maskWebSocket(resp)
	default:
		err = b.forms.maskResponse(req, resp)
	}
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// askReadable asks for a response that can be searched.
func askReadable(header http.Header) {
	encoding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Accept-Charset")
}

// withoutQuotes drops the text of an error that may quote the request or the response.
func withoutQuotes(err error) error {
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return unverified
	}
	if failure, ok := errors.AsType[net.Error](err); ok {
		return failure
	}
	return errors.New("the exchange broke off, or was not valid HTTP")
}

// inject puts the credential's value in place of its placeholder, in the headers that may authenticate.
func (c credential) inject(header http.Header) {
	for name, values := range header {
		if isContent(name) {
			continue
		}
		for i, value := range values {
			values[i] = c.injectInto(value)
		}
	}
}

// injectInto replaces the placeholder in a header's value, also where Basic authentication has encoded it.
func (c credential) injectInto(value string) string {
	scheme, encoded, _ := strings.Cut(value, " ")
	if strings.EqualFold(scheme, "Basic") {
		if pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)); err == nil {
			filled := strings.ReplaceAll(string(pair), c.placeholder, c.value)
			return scheme + " " + base64.StdEncoding.EncodeToString([]byte(filled))
		}
	}
	return strings.ReplaceAll(value, c.placeholder, c.value)
}

// FoldHeaderName returns the one spelling of all the names that some server takes for the same header: in lower case,
// and with hyphens for underscores, which CGI and its heirs do not tell apart.
func FoldHeaderName(name string) string {
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// contentPrefixes start the names of headers that servers store, show or send on, and that never authenticate.
var contentPrefixes = []string{"accept", "content-", "user-agent", "referer", "origin", "forwarded", "x-forwarded-", "access-control-"}

// isContent reports whether a header is one of those.
func isContent(name string) bool {
	name = FoldHeaderName(name)
	// Object stores keep X-Amz-Meta-* and its like with the object.
	if strings.Contains(name, "-meta-") {
		return true
	}
	return slices.ContainsFunc(contentPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// contentEncoding returns all of a response's encodings as one list, so that a second header hides none.
func contentEncoding(resp *http.Response) string {
	return strings.Join(resp.Header.Values("Content-Encoding"), ",")
}

// maskResponse masks the header and the body of a whole response, and unpacks the body if it is compressed.
func (f *forms) maskResponse(req *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusPartialContent || resp.StatusCode == http.StatusSwitchingProtocols {
		return fmt.Errorf("its status is %d, so %w", resp.StatusCode, ErrUnreadable)
	}
	var body io.Reader = resp.Body
	encoding := strings.ToLower(contentEncoding(resp))
	switch {
	case encoding == "", encoding == "identity":
	case req.Method == http.MethodHead || resp.ContentLength == 0:
		// There is no body to unpack.
	case encoding == "gzip", encoding == "x-gzip":
		var err error
		if body, err = gzip.NewReader(resp.Body); err != nil {
			return fmt.Errorf("its compression is broken, so %w", ErrUnreadable)
		}
		resp.Header.Del("Content-Encoding")
		resp.ContentLength = -1
	default:
		return fmt.Errorf("it has an encoding that was not asked for, so %w", ErrUnreadable)
	}
	f.maskHeader(resp.Header)
	replaceBody(resp, f.reader(body))
	return nil
}

func (f *forms) maskHeader(header http.Header) {
	for name, values := range header {
		// A value may stand in a name too. Go has changed the name's case by now, so the lower-case form is looked for.
		if lower := strings.ToLower(name); f.mask(lower) != lower {
			delete(header, name)
		}
		for i, v := range values {
			values[i] = f.mask(v)
		}
	}
}

func replaceBody(resp *http.Response, body io.Reader) {
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
}
