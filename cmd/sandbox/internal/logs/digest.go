package logs

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/tools"
)

// maxDigested bounds each list of a digest, and maxSubject each command in it. The journal has the rest.
const (
	maxDigested = 2000
	maxSubject  = 4 << 10
)

// digest is what a session did, as `inspect --json` prints it. Scripts depend on it: fields may be added, never changed.
type digest struct {
	listed
	Error     string             `json:"error,omitempty"`
	Model     string             `json:"model,omitempty"`
	Policy    profiles.Profile   `json:"policy"`
	Container *session.Container `json:"container"`
	Response  string             `json:"response"`
	Stats     session.Stats      `json:"stats"`
	Commands  []command          `json:"commands"`
	Refusals  []event.Approval   `json:"refusals"`
	Hosts     []host             `json:"hosts"`
	Changes   []session.Change   `json:"changes"`
	Applied   []session.Change   `json:"applied"`
	// Processes is the tree of programs, and OmittedProcesses counts those that it or the journal had no room for.
	Processes        []program           `json:"processes"`
	OmittedProcesses int                 `json:"omitted_processes,omitempty"`
	Persistence      []event.Persistence `json:"persistence"`
	Decoys           []event.Decoy       `json:"decoys,omitempty"`
	// Omitted counts what did not fit in the lists.
	Omitted int `json:"omitted,omitempty"`

	programs programs
}

// command is one that was let through. ExitCode is missing if it did not run to its end, or went to the background.
type command struct {
	Command  string `json:"command"`
	ExitCode *int   `json:"exit_code,omitempty"`
	ByUser   bool   `json:"by_user,omitempty"`
	toolID   string
}

// host sums up the connections to one host:port that had one verdict.
type host struct {
	Host        string `json:"host"`
	Allowed     bool   `json:"allowed"`
	Connections int    `json:"connections"`
	Sent        int64  `json:"sent"`
	Received    int64  `json:"received"`
	Reason      string `json:"reason,omitempty"`
	// opening says that the last record was of a connection's opening.
	opening bool
}

func (a *Archive) digest(ctx context.Context, ref string) (*digest, error) {
	meta, err := a.store.Find(ref, a.folder, nil)
	if err != nil {
		return nil, err
	}
	meta = a.current(ctx, meta)
	d := &digest{
		listed:    a.listing(ctx, meta),
		Error:     meta.Error,
		Model:     meta.Model,
		Policy:    meta.Profile,
		Container: meta.Container,
		Response:  meta.Response,
		Stats:     meta.Stats,
		// A list that is empty must be [] in JSON, and not null.
		Commands:    []command{},
		Refusals:    []event.Approval{},
		Hosts:       []host{},
		Changes:     append([]session.Change{}, meta.Changes...),
		Applied:     append([]session.Change{}, meta.Applied...),
		Persistence: []event.Persistence{},
	}
	err = a.read(ctx, meta.ID, session.Reading{Each: func(e event.Event, _ []byte) error {
		d.add(e)
		return nil
	}})
	d.Processes, d.OmittedProcesses = d.programs.list(maxDigested)
	return d, err
}

func (d *digest) add(e event.Event) {
	d.programs.add(e)
	shell := tools.RunShellCommand{}.ToolName()
	switch t, approval := e.Tool, e.Approval; {
	case t != nil && t.Phase == event.PhaseCall && t.ByUser && (t.Name == shell || t.Name == "exec"):
		d.Commands = appendCapped(d, d.Commands, command{Command: cut(t.Subject, maxSubject), ByUser: true, toolID: t.ID})
	case t != nil && t.Phase == event.PhaseResult && t.ExitCode != nil:
		if i := slices.IndexFunc(d.Commands, func(c command) bool { return c.toolID == t.ID }); i >= 0 {
			d.Commands[i].ExitCode = t.ExitCode
		}
	case approval != nil && !approval.Allowed:
		approval.Subject = cut(approval.Subject, maxSubject)
		d.Refusals = appendCapped(d, d.Refusals, *approval)
	case approval != nil && approval.Tool == shell:
		d.Commands = appendCapped(d, d.Commands, command{Command: cut(approval.Subject, maxSubject), toolID: approval.ToolID})
	case e.Persistence != nil:
		d.addPersistence(*e.Persistence)
	case e.Decoy != nil:
		d.Decoys = appendCapped(d, d.Decoys, *e.Decoy)
	case e.Network != nil:
		d.addConnection(*e.Network)
	}
}

func (d *digest) addConnection(n event.Network) {
	i := slices.IndexFunc(d.Hosts, func(seen host) bool { return seen.Host == n.Host && seen.Allowed == n.Allowed })
	if i >= 0 {
		d.Hosts[i].add(n)
		return
	}
	first := host{Host: n.Host, Allowed: n.Allowed}
	first.add(n)
	d.Hosts = appendCapped(d, d.Hosts, first)
}

func (h *host) add(n event.Network) {
	h.Connections += max(n.Count, 1)
	if h.opening && !n.Opening {
		h.Connections-- // This is the end of one that was counted when it opened.
	}
	h.opening = n.Opening
	h.Sent += n.Sent
	h.Received += n.Received
	h.Reason = cmp.Or(h.Reason, n.Reason)
}

// appendCapped adds item to one of d's lists. If that is full, it counts the item as omitted.
func appendCapped[T any](d *digest, list []T, item T) []T {
	if len(list) == maxDigested {
		d.Omitted++
		return list
	}
	return append(list, item)
}

func cut(text string, limit int) string { return termtext.Cut(text, limit, " […]") }
