package broker

import (
	"net/http"
	"net/url"
	"strings"
)

// HideLogin wraps a transport that hands whole requests to a proxy with that login. A proxy quotes the request, login
// included, in its answer to TRACE and in its error pages, so those are masked. Other responses pass as they are.
func HideLogin(transport http.RoundTripper, login *url.Userinfo) http.RoundTripper {
	h := &loginHider{transport: transport}
	password, _ := login.Password()
	h.forms.add(login.Username() + ":" + password)
	return h
}

type loginHider struct {
	transport http.RoundTripper
	forms     forms
}

func (h *loginHider) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	askReadable(req.Header)
	resp, err := h.transport.RoundTrip(req)
	if err != nil {
		return nil, withoutQuotes(err)
	}
	if resp.StatusCode < http.StatusBadRequest && !strings.EqualFold(req.Method, http.MethodTrace) {
		return resp, nil
	}
	if err := h.forms.maskResponse(req, resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}
