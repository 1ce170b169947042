package hostrule

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// BaseURL is the address of an API.
type BaseURL struct {
	// Secure is true for https.
	Secure bool
	Server Target
	// Path is canonical, and is empty or starts with a slash. It never ends with one.
	Path string
}

// ParseBaseURL reads an API's address. Its errors complete a sentence that names the address, and do not quote it,
// since it may hold a password.
func ParseBaseURL(text string) (BaseURL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return BaseURL{}, errors.New("is not a URL that starts with https:// or http://")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return BaseURL{}, errors.New("has a user, a query or a fragment")
	}
	base := BaseURL{Secure: u.Scheme == "https"}
	base.Server, err = ParseTarget(u.Host, base.defaultPort())
	if err != nil {
		return BaseURL{}, fmt.Errorf("has no valid host: %w", err)
	}
	path, err := CanonicalPath("/" + u.EscapedPath())
	// The path becomes part of a rule's pattern, in which these characters have a meaning.
	if err != nil || strings.ContainsAny(path, "*{}[]") {
		return BaseURL{}, errors.New("has a path that is not plain")
	}
	base.Path = strings.TrimSuffix(path, "/")
	return base, nil
}

func (b BaseURL) defaultPort() uint16 {
	if b.Secure {
		return 443
	}
	return 80
}

func (b BaseURL) String() string {
	scheme := "http://"
	if b.Secure {
		scheme = "https://"
	}
	server := strings.TrimSuffix(b.Server.String(), fmt.Sprintf(":%d", b.defaultPort()))
	return scheme + server + b.Path
}
