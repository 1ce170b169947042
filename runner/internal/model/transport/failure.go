package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
)

// statusClientClosed is what some proxies answer when the server behind them took too long.
const statusClientClosed = 499

// Answered describes an error that the server sent, without judging it.
func (e Endpoint) Answered(code int, message string) error {
	message = e.Quote(message)
	if message == "" || strings.HasPrefix(message, "<") {
		message = http.StatusText(code) // a proxy's HTML page says no more than that
	}
	if code == 0 {
		return fmt.Errorf("%s answered: %s", e.Host, message)
	}
	return fmt.Errorf("%s answered %d: %s", e.Host, code, message)
}

// ByStatus judges a server's error by its HTTP status alone. wait is the pause that the server asked for, or 0.
func (e Endpoint) ByStatus(code int, err error, wait time.Duration) error {
	switch {
	case code == http.StatusRequestEntityTooLarge:
		return TooLong(err)
	case code == http.StatusTooManyRequests:
		err = fault.New(fault.Failed, err, "Wait a little and resume the session, or choose another model with --model.")
		return retryable{error: err, attempts: outageAttempts, wait: wait, rateLimit: true}
	case code == http.StatusRequestTimeout, code == statusClientClosed, code >= 500 && code != http.StatusNotImplemented:
		return Outage(fault.New(fault.Failed, err, "The model's server is in trouble. Resume the session later, or choose another model with --model."), wait)
	case code >= 300 && code < 400:
		return fault.New(fault.Failed, err, "Redirects are not followed, since they would carry the key along. Set "+e.urlVariable+" to the final address.")
	default:
		return err
	}
}

// Says reports whether a server's message has one of the phrases, which are in lower case.
func Says(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// NumberIn returns the number that the one group of pattern finds in a server's message, or 0.
func NumberIn(message, pattern string) int64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseInt(match[1], 10, 64)
	return number
}

// SaysNoCredit reports whether a message is about money. It often comes as a 429, which no wait mends.
func SaysNoCredit(message string) bool {
	return Says(message, "insufficient_quota", "insufficient balance", "insufficient credit", "credit balance", "credits are depleted",
		"out of credit", "available credits", "spending cap", "spending limit", "spend limit", "api usage limits")
}

// NoCredit adds the hint for an account that has run out.
func NoCredit(err error) error {
	return fault.New(fault.Failed, err, "The account's credit or quota is used up. Add to it, or choose another model with --model.")
}

// NoResponse describes a request for which an SDK has only an error to show.
func (e Endpoint) NoResponse(cause error) error {
	return fmt.Errorf("ask %s: %s", e.Host, e.Quote(fmt.Sprint(cause)))
}

// Unfinished marks a reply whose stream ended before the server said why.
func Unfinished() error { return Invalid("the model's reply ended before it was finished") }

// Unreadable marks a reply that could not be decoded.
func (e Endpoint) Unreadable(cause error) error {
	return Invalid("the model's reply could not be read: " + e.Quote(cause.Error()))
}

// TooLong marks err as [chat.ErrContextLimit].
func TooLong(err error) error {
	return fault.New(fault.Failed, fmt.Errorf("%w: %w", chat.ErrContextLimit, err), "Start a new session, or choose a model with a larger context.")
}

// Blocked marks err as [chat.ErrPromptBlocked].
func Blocked(err error) error {
	return fault.New(fault.Failed, fmt.Errorf("%w: %w", chat.ErrPromptBlocked, err), "Reword the request, or leave out the file that set this off.")
}

// Invalid marks a reply that came with HTTP 200 and cannot be used.
func Invalid(why string) error {
	return Glitch(fault.New(fault.Failed, errors.New(why), "Resume the session to try again, or choose another model with --model."))
}

// Withheld describes a reply that the provider ended for a reason that a retry would not change.
func (e Endpoint) Withheld(reason string) error {
	return fault.New(fault.Failed, fmt.Errorf("the model's provider stopped the reply: %s", e.Quote(reason)),
		"Reword the request, or choose another model with --model.")
}

// connectionFailure judges a request that got no answer, or only the start of one.
func (e Endpoint) connectionFailure(cause error, answered bool) error {
	detail := e.Quote(cause.Error())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	switch {
	case untrusted:
		return fault.New(fault.Failed, fmt.Errorf("connect to %s: %s", e.Host, detail),
			"If a company proxy signs the certificate, add its authority to the system's store or name it in SSL_CERT_FILE.")
	case answered, wasConnected(cause):
		return Outage(fault.New(fault.Failed, fmt.Errorf("the connection to %s broke: %s", e.Host, detail),
			"Check the network, then resume the session."), 0)
	default:
		return Glitch(fault.New(fault.Failed, fmt.Errorf("connect to %s: %s", e.Host, detail),
			"Check that the server is up and can be reached. "+e.urlVariable+" chooses it, and HTTPS_PROXY is honoured."))
	}
}

// wasConnected reports whether an error came from a connection that had been made.
func wasConnected(cause error) bool {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return true
	}
	op, onSocket := errors.AsType[*net.OpError](cause)
	return onSocket && slices.Contains([]string{"read", "write", "readfrom"}, op.Op)
}
