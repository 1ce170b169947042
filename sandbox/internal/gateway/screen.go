package gateway

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

// restricted reports whether only some requests may go to the flow's target.
func (f *flow) restricted() bool { return f.fetchOnly || len(f.rules) > 0 || len(f.apis) > 0 }

// terminated reports whether the gateway has to read every request of the flow. It then answers the client's TLS
// itself, and carries nothing but HTTP, however the connection arrived.
func (f *flow) terminated() bool { return f.restricted() || f.g.broker.Covers(f.target) }

// screen decides on one request, before a byte of it is sent. Every request that the gateway can read comes here:
// those of terminated flows, and all plain HTTP. It makes the path of a restricted request canonical.
func (f *flow) screen(req *http.Request, scheme string) *refusal {
	r := f.checkRequest(req, scheme == "https")
	if r != nil {
		r.method = termtext.Short(req.Method, maxReason)
		r.url = termtext.Short(scheme+"://"+f.target.String()+req.URL.EscapedPath(), maxReason)
	}
	return r
}

func (f *flow) checkRequest(req *http.Request, secure bool) *refusal {
	if !f.terminated() {
		return nil
	}
	method := req.Method
	if wantsUpgrade(req) {
		if method != http.MethodGet || !strings.EqualFold(req.Header.Get("Upgrade"), "websocket") {
			return refuse(event.ByGuard, "%s takes HTTP and WebSockets, and no other protocol", f.target)
		}
		method = hostrule.WebSocket
	}
	if !f.restricted() {
		return nil
	}
	if override := findOverride(req); override != "" {
		return refuse(event.ByGuard, "%s takes only some requests, and so none with %s", f.target, override)
	}
	path, err := hostrule.CanonicalPath(req.URL.EscapedPath())
	if err != nil {
		return refuse(event.ByGuard, "the path of a request to %s is refused: %v", f.target, err)
	}
	req.URL.RawPath = path
	req.URL.Path, _ = url.PathUnescape(path) // a canonical path's escapes are valid

	allows := func(rule hostrule.RequestRule) bool { return rule.Allows(method, path) }
	if len(f.rules) > 0 && !slices.ContainsFunc(f.rules, allows) {
		return refuse(event.ByProfile, "none of the profile's network.rules for %s allows %.20s %.200s", f.target, method, path)
	}
	if f.fetchOnly && method != http.MethodGet && method != http.MethodHead {
		return f.notAFetch(termtext.Short(method+" "+path, 200))
	}
	if len(f.apis) > 0 {
		return f.checkAPI(req, method, path, secure)
	}
	return nil
}

// notAFetch refuses what @downloads does not allow.
func (f *flow) notAFetch(what string) *refusal {
	return refuse(f.by, "%s allows only GET and HEAD on %s, not %s", hostrule.Downloads, f.target, what).unless(f.target.Rule())
}

// wantsUpgrade reports whether a request asks for another protocol. A request for HTTP/2 is served as an ordinary one.
func wantsUpgrade(req *http.Request) bool {
	return httpguts.HeaderValuesContainsToken(req.Header["Connection"], "upgrade") && !strings.HasPrefix(req.Header.Get("Upgrade"), "h2")
}

// overrides are the headers by which some servers let a request name another method or path.
var overrides = []string{"x-http-method-override", "x-http-method", "x-method-override", "x-original-method", "x-original-url", "x-rewrite-url"}

// findOverride names what could make a server do something else than a request's method and path say, or returns nothing.
func findOverride(req *http.Request) string {
	if req.ContentLength != 0 && (req.Method == http.MethodGet || req.Method == http.MethodHead) {
		return "a body on a " + req.Method
	}
	for name := range req.Header {
		if slices.Contains(overrides, broker.FoldHeaderName(name)) {
			return "the header " + name
		}
	}
	for parameter := range strings.FieldsFuncSeq(req.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(parameter, "=")
		name, _ = url.QueryUnescape(name)
		// PHP reads a dot in a name as an underscore.
		name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), ".", "_")
		if name == "_method" || slices.Contains(overrides, name) {
			return "the parameter " + name
		}
	}
	return ""
}
