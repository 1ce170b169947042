// Package transport is what the clients of model servers share on the host: one retry loop and an idle watchdog.
// It distrusts the server: a response is bounded in size and in silence, a redirect is not followed, and text that
// is quoted in an error loses the key. It does not escape that text for a terminal.
package transport

import (
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	idleVariable   = "SANDBOX_MODEL_TIMEOUT"
	windowVariable = "SANDBOX_CONTEXT_WINDOW"
	defaultIdle    = 5 * time.Minute
	maxQuote       = 600
	// Local servers are given stand-ins such as "ollama" for a key, and hiding those would garble their messages.
	minSecret = 8
)

// Endpoint is one model server.
type Endpoint struct {
	// Host names the server in messages.
	Host string
	// Key is kept out of errors.
	Key string

	// urlVariable is the environment variable that chooses the server.
	urlVariable string
	// idle is how long the server may stay silent.
	idle time.Duration
}

// NewEndpoint checks a base URL, which came from urlVariable unless it is the provider's default.
func NewEndpoint(baseURL, urlVariable, key string) (Endpoint, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The value is not quoted, since it may hold a password.
		return Endpoint{}, fault.New(fault.Usage, fmt.Errorf("%s is not an http or https URL", urlVariable),
			"Write it in full, starting with http:// or https://.")
	}
	e := Endpoint{Host: u.Host, Key: key, urlVariable: urlVariable, idle: defaultIdle}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return Endpoint{}, fault.New(fault.Usage, fmt.Errorf("the API key for %s holds a control character", e.Host),
			"Set the variable to the key alone, on one line.")
	}
	if value := Getenv(idleVariable); value != "" {
		e.idle, err = time.ParseDuration(value)
		if err != nil || e.idle <= 0 {
			return Endpoint{}, fault.New(fault.Usage, fmt.Errorf("%s=%s is not a positive duration", idleVariable, value),
				"Write it like 90s or 15m.")
		}
	}
	return e, nil
}

// GivenWindow returns the size of the context that the user gave, or 0.
func GivenWindow() (int64, error) {
	value := Getenv(windowVariable)
	if value == "" {
		return 0, nil
	}
	window, err := strconv.ParseInt(value, 10, 64)
	if err != nil || window <= 0 {
		return 0, fault.New(fault.Usage, fmt.Errorf("%s=%s is not a number of tokens", windowVariable, value), "Write it like 32768.")
	}
	return window, nil
}

// Getenv reads a variable without the space or carriage return that a pasted value often ends in.
func Getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Quote makes text from the server or an SDK fit for an error: one short line without the key.
func (e Endpoint) Quote(text string) string {
	if len(e.Key) >= minSecret {
		text = strings.ReplaceAll(text, e.Key, "[key]")
	}
	text = termtext.Cut(text, maxQuote, "...")
	return strings.Join(strings.Fields(text), " ")
}
