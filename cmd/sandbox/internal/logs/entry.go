package logs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// tone says how an entry should look.
type tone string

const (
	plain   tone = "plain"
	strong  tone = "strong"
	quiet   tone = "quiet"
	refused tone = "refused"
	warning tone = "warning"
)

// entry is an event in words, for the terminal and the page alike. Nothing in it is escaped yet.
type entry struct {
	label string
	tone  tone
	text  string
	// detail is a result's output, and diff an edit's.
	detail, diff string
}

func describe(e event.Event) entry {
	switch {
	case e.Message != nil:
		tones := map[event.Role]tone{event.RoleUser: strong, event.RoleWarning: warning}
		return entry{label: string(e.Message.Role), tone: cmp.Or(tones[e.Message.Role], plain), text: e.Message.Text}
	case e.Tool != nil:
		return describeTool(*e.Tool)
	case e.Approval != nil:
		return verdict("approval", e.Approval.Allowed, e.Approval.Tool, e.Approval.By, e.Approval.Reason)
	case e.Output != nil && e.Output.Job != 0:
		return entry{label: fmt.Sprint("job ", e.Output.Job), tone: quiet, text: e.Output.Text}
	case e.Output != nil:
		return entry{label: string(e.Output.Stream), tone: quiet, text: e.Output.Text}
	case e.Network != nil:
		return describeConnection(*e.Network)
	case e.MCP != nil:
		tones := map[event.MCPState]tone{event.MCPStderr: quiet, event.MCPStarted: plain}
		return entry{label: "mcp", tone: cmp.Or(tones[e.MCP.State], warning), text: withDetail(e.MCP.Server+" "+string(e.MCP.State), e.MCP.Text)}
	case e.Profile != nil:
		return describeProfile(*e.Profile)
	case e.Process != nil:
		return describeProcess(*e.Process)
	case e.Persistence != nil:
		return describePersistence(*e.Persistence)
	case e.Decoy != nil:
		return entry{label: "decoy", tone: refused, text: string(e.Decoy.Action) + ": " + describeDecoy(*e.Decoy)}
	case e.Container != nil:
		return describeContainer(*e.Container)
	case isServiceOutput(e):
		return entry{label: e.Service.Name, tone: quiet, text: e.Service.Text}
	case e.Service != nil:
		return entry{label: "service", tone: plain, text: withDetail(e.Service.Name+" "+string(e.Service.State), e.Service.Text)}
	default:
		return entry{label: string(e.Kind), tone: quiet, text: "(a record that this version cannot show; --json prints it)"}
	}
}

func describeProfile(p event.Profile) entry {
	text := p.To + ", on image " + p.Image
	if p.Environment != "" {
		text += ", with the " + p.Environment
	}
	if p.From != "" {
		text = p.From + " → " + text
	}
	lines := append([]string{text}, p.Changes...)
	return entry{label: "profile", tone: strong, text: strings.Join(lines, "\n")}
}

func isServiceOutput(e event.Event) bool {
	return e.Service != nil && e.Service.State == event.ServiceOutput
}

func describeTool(t event.Tool) entry {
	if t.Phase == event.PhaseCall {
		text := t.Name + " " + cmp.Or(t.Subject, string(t.Args))
		if t.ByUser {
			return entry{label: "typed", tone: strong, text: text}
		}
		return entry{label: "call", tone: strong, text: text}
	}
	result := entry{label: "result", tone: plain, text: t.Name + ": ", diff: t.Diff}
	switch {
	case t.Error != "":
		result.tone = warning
		result.text += t.Error
		result.detail = t.Output
	case t.ExitCode != nil:
		// What it printed is on the timeline already, so there is no detail.
		result.text += fmt.Sprintf("exit code %d after %d ms", *t.ExitCode, t.Millis)
	case t.Diff != "":
		const noColour = termtext.Style(false)
		result.text += console.DiffSize(noColour, t.Diff)
	default:
		result.text += units.HumanSize(float64(len(t.Output)))
		result.detail = t.Output
	}
	return result
}

func describeConnection(n event.Network) entry {
	e := verdict("network", n.Allowed, n.Host, n.By, n.Why())
	if n.Count > 1 {
		e.text += fmt.Sprintf(", %d connections", n.Count)
	}
	switch {
	case n.Opening:
		e.text += ", connecting"
	case n.Allowed:
		e.text += ", " + traffic(n.Sent, n.Received)
	case n.Flag != "":
		e.text += "; allow it with " + n.Flag
	}
	return e
}

func traffic(sent, received int64) string {
	return units.HumanSize(float64(sent)) + " sent and " + units.HumanSize(float64(received)) + " received"
}

func describeContainer(c event.Container) entry {
	switch c.State {
	case event.ContainerStart:
		return entry{label: "container", tone: quiet, text: withDetail(fmt.Sprintf("started: %.12s on %s, image %s", c.ID, c.Engine, c.Image), c.Text)}
	case event.ContainerOOM:
		return entry{label: "container", tone: warning, text: withDetail("out of memory", c.Text)}
	default:
		return entry{label: "container", tone: quiet, text: withDetail(string(c.State), c.Text)}
	}
}

func verdict(label string, allowed bool, subject string, by event.Decider, reason string) entry {
	who := decider(by)
	if by == event.ByFlag && label == "network" {
		who = "by --allow-host"
	}
	if allowed {
		return entry{label: label, tone: plain, text: withDetail(fmt.Sprintf("allowed %s (%s)", subject, who), reason)}
	}
	return entry{label: label, tone: refused, text: withDetail(fmt.Sprintf("refused %s (%s)", subject, who), reason)}
}

func decider(by event.Decider) string {
	switch by {
	case event.ByFlag:
		return "by --yes"
	case event.BySession:
		return "by an answer for the session"
	case event.ByAgent:
		return "by the agent's file"
	case event.ByRemembered:
		return "by an answer for the folder"
	case event.ByRule:
		return "by a rule in the settings"
	case event.ByNobody:
		return "by default"
	default:
		return "by the " + string(by)
	}
}

// withDetail writes "head: detail", or only head if there is no detail.
func withDetail(head, detail string) string {
	if detail == "" {
		return head
	}
	return head + ": " + detail
}
