package gateway

import (
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

// API is the server of an agent's model. It takes only the requests that the agent needs, and only under a brokered
// key: with a key of its own, a program could leave data in an account where its author reads it.
type API struct {
	Base hostrule.BaseURL
	// Requests have no Host, and their paths lie beneath that of Base.
	Requests []profiles.Rule
	// Parameters lists the names that a query may have.
	Parameters []string
}

// api is an API with its requests parsed.
type api struct {
	API
	rules []hostrule.RequestRule
}

func parseAPI(a API) (api, error) {
	parsed := api{API: a}
	for _, request := range a.Requests {
		var paths []string
		for _, path := range request.Paths {
			paths = append(paths, a.Base.Path+path)
		}
		rule, err := hostrule.ParseRequestRule(a.Base.Server.String(), request.Methods, paths)
		if err != nil {
			return api{}, err
		}
		parsed.rules = append(parsed.rules, rule)
	}
	return parsed, nil
}

// apisFor returns the APIs that t serves. An API on port 443 also counts for port 80, which would else be a way round it.
func (p *policy) apisFor(t hostrule.Target) []api {
	return slices.DeleteFunc(slices.Clone(p.apis), func(a api) bool {
		serves := a.Base.Server == t || a.Base.Server.Rule().Allows(t)
		return !serves
	})
}

// checkAPI decides on a request to an API's server. path is canonical.
func (f *flow) checkAPI(req *http.Request, method, path string, secure bool) *refusal {
	i := slices.IndexFunc(f.apis, func(a api) bool {
		allows := func(rule hostrule.RequestRule) bool { return rule.Allows(method, path) }
		return a.Base.Server == f.target && a.Base.Secure == secure && slices.ContainsFunc(a.rules, allows)
	})
	if i < 0 {
		return refuse(event.ByGuard, "%s takes only the requests that the agent needs, and not %.20s %.200s", f.target, method, path)
	}
	// A cookie could stand for an account, and no model's API needs one.
	req.Header.Del("Cookie")
	if other := otherKey(req, f.apis[i].Parameters, f.g.broker.Placeholders(f.target, secure)); other != "" {
		return refuse(event.ByGuard, "%s takes only requests under the session's own key, and so none with %s", f.target, other)
	}
	return nil
}

// otherKey names what in a request could put it under another key than one of the placeholders', or returns nothing.
func otherKey(req *http.Request, parameters, placeholders []string) string {
	keyed := false
	for name, values := range endToEnd(req.Header) {
		forKey := mayHoldKey(name)
		for _, value := range values {
			switch {
			case forKey && !slices.Contains(placeholders, strings.TrimPrefix(value, "Bearer ")):
				return "another in the header " + name
			// The broker would put the real key into any header. A server may quote an ordinary header in an error, and a
			// quote that is cut short would not be masked.
			case !forKey && carriesKey(value, placeholders):
				return "a key in the header " + name
			}
		}
		keyed = keyed || forKey
	}
	query, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		return "a malformed query"
	}
	for name := range query {
		if !slices.Contains(parameters, name) {
			return "the parameter " + name
		}
	}
	// Servers read a key from a form as they do from a query.
	kind, _, _ := mime.ParseMediaType(strings.Join(req.Header.Values("Content-Type"), ","))
	if req.ContentLength != 0 && kind != "application/json" {
		return "a body that is not JSON"
	}
	if !keyed {
		return "no key"
	}
	return ""
}

// mayHoldKey reports whether a header's name is one by which some server authenticates.
func mayHoldKey(name string) bool {
	name = broker.FoldHeaderName(name)
	if name == "idempotency-key" || name == "sec-websocket-key" {
		return false
	}
	return keyHeader.MatchString(name)
}

// keyHeader matches the names of headers that may hold a key. Short words must stand alone, so that max-tokens is not one.
var keyHeader = regexp.MustCompile(`auth|secret|credential|password|apikey|\b(key|token|jwt)\b|^sec-websocket-protocol$`)

// carriesKey reports whether a header's value has a key in it: one that the broker would put there, or any other.
func carriesKey(value string, placeholders []string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(value), " ")
	holds := func(placeholder string) bool { return strings.Contains(value, placeholder) }
	return scheme == "basic" || scheme == "bearer" || slices.ContainsFunc(placeholders, holds)
}
