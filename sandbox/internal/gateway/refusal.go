package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Bounds on what a record quotes of a client's words.
const (
	maxReason = 400
	maxMethod = 20
)

// refusedHeader carries the reason in the gateway's own answers.
const refusedHeader = "X-Sandbox-Refused"

// refusal is why a connection did not go through.
type refusal struct {
	status int
	by     event.Decider
	reason string
	// flag would allow the connection, if any would.
	flag string
	// command does what flag does, for the running session.
	command string
	// method and url are set if one request was refused, and not its host.
	method, url string
}

func refuse(by event.Decider, format string, args ...any) *refusal {
	reason := termtext.Short(fmt.Sprintf(format, args...), maxReason)
	return &refusal{status: http.StatusForbidden, by: by, reason: reason}
}

// malformed refuses a client that does not keep to its protocol.
func malformed(format string, args ...any) *refusal {
	r := refuse(event.ByGuard, format, args...)
	r.status = http.StatusBadRequest
	return r
}

// unreachable reports an allowed connection that failed.
func unreachable(t hostrule.Target, cause error) *refusal {
	r := refuse("", "%s cannot be reached: %v", t, cause)
	r.status = http.StatusBadGateway
	return r
}

// unless names the entries that would allow the connection.
func (r *refusal) unless(rules ...hostrule.Rule) *refusal {
	for _, rule := range rules {
		entry := rule.String()
		// A shell would take the brackets of an IPv6 address for a pattern.
		if strings.Contains(entry, "[") {
			entry = "'" + entry + "'"
		}
		r.flag = strings.TrimSpace(r.flag + " --allow-host " + entry)
	}
	return r
}

// allowCommand returns the commands that give a running session what flags would. Without either it returns nothing.
func allowCommand(flags, session string) string {
	var commands []string
	for entry := range strings.FieldsSeq(flags) {
		if entry != "--allow-host" && session != "" {
			commands = append(commands, "sandbox allow "+entry+" "+session)
		}
	}
	return strings.Join(commands, "; ")
}

func (r *refusal) Error() string {
	switch {
	case r.command != "":
		return r.reason + "; the user can allow it from another terminal with: " + r.command
	case r.flag == "":
		return r.reason
	}
	return r.reason + "; the user can allow it with " + r.flag
}

// writeHTTP answers a client. The connection ends afterwards, so a failed write changes nothing.
func (r *refusal) writeHTTP(w io.Writer) {
	body := r.Error() + "\n"
	head := []string{
		fmt.Sprintf("HTTP/1.1 %d %s", r.status, http.StatusText(r.status)),
		refusedHeader + ": " + r.Error(),
		"Content-Type: text/plain; charset=utf-8",
		"Content-Length: " + strconv.Itoa(len(body)),
		"Connection: close",
	}
	_, _ = io.WriteString(w, strings.Join(head, "\r\n")+"\r\n\r\n"+body)
}
