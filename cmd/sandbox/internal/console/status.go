// Package console is the terminal of the commands that have no screen of their own: on the host, it shows a session's
// events and its outcome, and asks questions on the controlling terminal, whatever stdin is. It distrusts every string
// that it prints. A question quotes hostile text, so it is escaped and set off by a margin that it cannot leave.
package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Status prints what any command tells of its session: the first line, notices, warnings and refusals.
type Status struct {
	out   io.Writer
	style termtext.Style
	// refused has the hosts that were mentioned already.
	refused event.Refusals
}

// NewStatus returns a reader of events that prints to out, which stands for stderr.
func NewStatus(out io.Writer, style termtext.Style) *Status {
	return &Status{out: out, style: style}
}

// Show is an event.Sink.
func (s *Status) Show(e event.Event) {
	if line := s.line(e); line != "" {
		fmt.Fprintln(s.out, line)
	}
}

func (s *Status) line(e event.Event) string {
	switch {
	case e.Profile != nil:
		return s.style.Dim("sandbox: " + FirstLine(*e.Profile))
	case e.Message != nil && e.Message.Role == event.RoleNotice:
		return s.style.Cyan("note: ") + indented(e.Message.Text)
	case e.Message != nil && e.Message.Role == event.RoleWarning:
		return s.style.Yellow("warning: ") + indented(e.Message.Text)
	case e.MCP != nil && (e.MCP.State == event.MCPFailed || e.MCP.State == event.MCPWarning || e.MCP.State == event.MCPExited):
		return s.style.Yellow("warning: ") + indented("MCP server "+e.MCP.Server+": "+e.MCP.Text)
	case e.Network != nil && s.refused.Add(*e.Network):
		text := e.Network.Explain()
		if e.Network.Command != "" {
			text = e.Network.Host + "; to allow it, run in another terminal: " + e.Network.Command
		}
		return s.style.Yellow("refused: ") + termtext.Short(text, 600)
	}
	return ""
}

// FirstLine says what a session starts from.
func FirstLine(p event.Profile) string {
	facts := fmt.Sprintf("image %s, profile %s, ", p.Image, p.To)
	if p.Environment != "" {
		facts += p.Environment + ", "
	}
	return termtext.Line(facts + "session " + p.Session)
}

// indented escapes text so that none of its lines can pass for one of ours.
func indented(text string) string {
	return strings.ReplaceAll(termtext.Escape(strings.TrimSpace(text)), "\n", "\n  ")
}
