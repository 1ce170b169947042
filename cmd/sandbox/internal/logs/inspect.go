package logs

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// fact is a line of a digest's head, and section one of its lists. Nothing in them is escaped yet.
type (
	fact    struct{ Name, Value string }
	section struct {
		Title string
		Rows  []fact
	}
)

// Inspect prints what a session ran under, and what it did.
func (a *Archive) Inspect(ctx context.Context, ref string, asJSON bool) error {
	d, err := a.digest(ctx, ref)
	if err != nil {
		return err
	}
	if asJSON {
		return termtext.WriteJSON(a.stdout, d)
	}
	w := bufio.NewWriter(a.stdout)
	const indent = "\n             "
	for _, f := range d.facts() {
		fmt.Fprintf(w, "%s %s\n", a.style.Bold(fmt.Sprintf("%-12s", f.Name)), strings.ReplaceAll(termtext.Escape(f.Value), "\n", indent))
	}
	for _, s := range slices.Concat(d.actions(), d.traces(programsOnScreen), []section{d.mounts()}) {
		if len(s.Rows) > 0 {
			fmt.Fprintf(w, "\n%s\n", a.style.Bold(s.Title))
		}
		for _, row := range s.Rows {
			fmt.Fprintf(w, "  %-10s %s\n", termtext.Line(row.Name), termtext.Line(row.Value))
		}
	}
	return w.Flush()
}

func (d *digest) facts() []fact {
	p := d.Policy
	source := fact{"Folder", d.Workspace}
	if d.URL != "" {
		source = fact{"Clone of", d.URL}
	}
	facts := []fact{
		{"Session", d.ID},
		source,
		{"Task", d.Task},
		{"Started", d.Started.Local().Format(time.DateTime + " MST")},
		{"Status", withDetail(string(d.Status), d.Error)},
		{"Profile", fmt.Sprintf("%s (workspace %s, git %s, network %s)", p.Name, p.Workspace.Mode, p.Workspace.Git, p.Network.Mode)},
	}
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, fact{name, value})
		}
	}
	add("Allowed", strings.Join(p.Network.Allow, ", "))
	for _, service := range p.Services {
		add("Service", fmt.Sprintf("%s, on image %s", service.Name, service.Image))
	}
	if d.Model != "" {
		add("Model", fmt.Sprintf("%s; %s, %s, %s", d.Model, termtext.Count(d.Stats.Turns, "turn"),
			termtext.Count(d.Stats.ToolCalls, "tool call"), d.Stats.Tokens()))
	}
	if c := d.Container; c != nil {
		add("Image", c.Image)
		add("Container", strings.TrimSpace(fmt.Sprintf("%.12s on %s %s; %s", c.ID, c.Engine.Name, c.Engine.Version, d.exit())))
		add("Limits", d.limits())
		add("Warnings", strings.Join(c.Warnings, "\n"))
		add("Hidden", strings.Join(c.Hidden, ", "))
	}
	if c := d.Check; c != nil {
		add("Check", c.Verdict()+": "+cmp.Or(c.Reason, c.Command))
		if !c.Passed {
			add("Its output", strings.TrimSpace(c.Output))
		}
	}
	add("Answer", strings.TrimSpace(d.Response))
	if d.Omitted > 0 {
		add("Omitted", fmt.Sprintf("%d entries did not fit in the lists; `sandbox logs` has them", d.Omitted))
	}
	return facts
}

func (d *digest) exit() string {
	switch {
	case d.Status == session.Running:
		return "running"
	case d.Container.ID == "":
		return "it never started"
	default:
		return cmp.Or(d.Container.Exit, "it ended with the host process, which was killed")
	}
}

// limits has those that the container saw in force, and those that the host applies.
func (d *digest) limits() string {
	seen, asked := d.Container.Enforced, d.Policy.Limits
	limit := func(name string, set bool, value string) string {
		if !set {
			return name + " not enforced"
		}
		return name + " " + value
	}
	return strings.Join([]string{
		limit("memory", seen.Memory > 0, units.BytesSize(float64(seen.Memory))),
		limit("cpus", seen.CPUs > 0, strconv.FormatFloat(seen.CPUs, 'g', 3, 64)),
		limit("pids", seen.PIDs > 0, strconv.FormatInt(seen.PIDs, 10)),
		limit("disk", asked.Disk > 0, units.BytesSize(float64(asked.Disk))+" (polled)"),
		limit("time of a model's command", asked.CommandTimeout > 0, asked.CommandTimeout.String()),
	}, ", ")
}

// actions lists what was refused, changed, reached and run.
func (d *digest) actions() []section {
	return []section{d.refusalSection(), d.changeSection(), d.hostSection(), d.commandSection()}
}

func (d *digest) refusalSection() section {
	refusals := section{Title: "Refused"}
	for _, r := range d.Refusals {
		call := fmt.Sprintf("%s %s (%s)", r.Tool, r.Subject, decider(r.By))
		refusals.Rows = append(refusals.Rows, fact{"call", withDetail(call, r.Reason)})
	}
	for _, h := range d.Hosts {
		if !h.Allowed {
			refusals.Rows = append(refusals.Rows, fact{"connection", event.Network{Host: h.Host, Reason: h.Reason}.Explain()})
		}
	}
	return refusals
}

func (d *digest) changeSection() section {
	changes := section{Title: "Changed files"}
	if d.Pending > 0 {
		changes.Title += ", pending"
	}
	add := func(files []session.Change, note string) {
		for _, file := range files {
			row := fact{file.Kind, file.Path + note}
			if file.Risk != "" {
				row.Value += " (risky: " + file.Risk + ")"
			}
			changes.Rows = append(changes.Rows, row)
		}
	}
	add(d.Changes, "")
	add(d.Applied, " (applied)")
	return changes
}

func (d *digest) hostSection() section {
	hosts := section{Title: "Hosts"}
	for _, h := range d.Hosts {
		about := h.Host + ", " + termtext.Count(h.Connections, "connection")
		if h.Allowed {
			hosts.Rows = append(hosts.Rows, fact{"allowed", about + ", " + traffic(h.Sent, h.Received)})
		} else {
			hosts.Rows = append(hosts.Rows, fact{"refused", about})
		}
	}
	return hosts
}

func (d *digest) commandSection() section {
	commands := section{Title: "Commands"}
	for _, c := range d.Commands {
		status := "no status"
		if c.ExitCode != nil {
			status = fmt.Sprint("exit ", *c.ExitCode)
		}
		commands.Rows = append(commands.Rows, fact{status, c.Command})
	}
	return commands
}

func (d *digest) mounts() section {
	mounts := section{Title: "Mounts"}
	if d.Container == nil {
		return mounts
	}
	for _, m := range d.Container.Mounts {
		row := fact{"read-only", m.Target}
		if m.Writable {
			row.Name = "writable"
		}
		if m.Source != m.Target {
			row.Value += " ← " + m.Source
		}
		mounts.Rows = append(mounts.Rows, row)
	}
	return mounts
}
