package logs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
)

// listed is an entry of `ls --json`. Scripts depend on it: fields may be added, never changed.
type listed struct {
	ID        string         `json:"id"`
	Name      string         `json:"name,omitempty"`
	Workspace string         `json:"workspace"`
	Profile   string         `json:"profile"`
	Task      string         `json:"task"`
	Started   time.Time      `json:"started"`
	Status    session.Status `json:"status"`
	// URL is the repository of which Workspace is a clone, if it is one.
	URL string `json:"url,omitempty"`
	// Waiting says that a question waits for `sandbox attach`, and Question is its title.
	Waiting  bool   `json:"waiting"`
	Question string `json:"question,omitempty"`
	// LatestCommand is the last that the user ran with `exec` or `shell`.
	LatestCommand string `json:"latest_command,omitempty"`
	// Pending counts the changed files that have not been applied.
	Pending int `json:"pending_changes"`
	// Commits says that there are commits, tags or a stash that the user's repositories lack.
	Commits bool `json:"pending_commits"`
	// OnlyCopy says that the session holds the only copy of something, so that `rm` and `prune` keep it.
	OnlyCopy bool `json:"only_copy"`
	// Check is the verdict of the latest --check.
	Check *session.Check `json:"check,omitempty"`

	only workspace.OnlyCopy
	kind session.Kind
}

func (a *Archive) listing(ctx context.Context, meta session.Meta) listed {
	only := a.onlyCopy(ctx, meta)
	only.Changes = meta.Pending && (len(meta.Changes) > 0 || meta.Withheld)
	row := listed{
		ID:            meta.ID,
		Name:          meta.Name,
		Workspace:     meta.Workspace,
		Profile:       meta.Profile.Name,
		Task:          meta.Task,
		Started:       meta.Started,
		Status:        meta.Status,
		URL:           meta.URL,
		Waiting:       meta.Question != "",
		Question:      meta.Question,
		LatestCommand: meta.LatestCommand,
		Commits:       only.Commits,
		OnlyCopy:      only.Any(),
		Check:         meta.Check,
		only:          only,
		kind:          meta.Kind,
	}
	if meta.Pending {
		row.Pending = len(meta.Changes)
	}
	return row
}

// onlyCopy finds what a session alone holds now, without a look at its changed files.
func (a *Archive) onlyCopy(ctx context.Context, meta session.Meta) workspace.OnlyCopy {
	only, err := workspace.OnlyCopyIn(ctx, a.store.Paths(meta.ID).Workspace())
	if err != nil {
		a.warn(fmt.Sprintf("what session %s holds cannot be listed: %v", meta.ID, err))
		return workspace.OnlyCopy{Commits: meta.Commits}
	}
	return only
}

// describeOnlyCopy says in a few words what only the session has.
func (r listed) describeOnlyCopy() string {
	var parts []string
	switch {
	case r.Pending > 0:
		parts = append(parts, termtext.Count(r.Pending, "file"))
	case r.only.Changes:
		parts = append(parts, "withheld files")
	}
	if r.Commits {
		parts = append(parts, "commits")
	}
	switch {
	case r.only.Users():
		parts = append(parts, "your edits")
	case len(r.only.Replaced) > 0:
		parts = append(parts, "undone files")
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// List prints the sessions of the folder, or of all folders, newest first. It reads no journal.
func (a *Archive) List(ctx context.Context, all, asJSON bool) error {
	metas, err := a.sessions("")
	if err != nil {
		return err
	}
	total := len(metas)
	metas = slices.DeleteFunc(metas, func(meta session.Meta) bool { return !all && meta.Source() != a.folder })
	rows := make([]listed, len(metas))
	for i, meta := range metas {
		rows[i] = a.listing(ctx, a.current(ctx, meta))
	}
	switch {
	case asJSON:
		return termtext.WriteJSON(a.stdout, rows)
	case len(rows) > 0:
		return a.table(rows, all)
	case total > 0:
		fmt.Fprintln(a.stderr, "No sessions in this folder.", a.store.WhereElse(a.folder))
	default:
		fmt.Fprintln(a.stderr, "No sessions yet.")
	}
	return nil
}

// column is one column of `ls`.
type column struct {
	title string
	cell  func(listed) string
}

// table leaves out each column that is empty in every row.
func (a *Archive) table(rows []listed, folders bool) error {
	columns := []column{
		{"ID", func(r listed) string { return termtext.Line(r.ID) }},
		{"NAME", func(r listed) string { return termtext.Line(r.Name) }},
		{"STARTED", func(r listed) string { return r.Started.Local().Format("2006-01-02 15:04") }},
		{"STATUS", func(r listed) string { return termtext.Line(string(r.Status)) }},
		{"WAITING", func(r listed) string { return termtext.Short(r.Question, 40) }},
		{"PROFILE", func(r listed) string { return cmp.Or(termtext.Short(r.Profile, 20), "-") }},
		{"PENDING", listed.describeOnlyCopy},
		{"CHECK", func(r listed) string { return r.Check.Verdict() }},
	}
	if folders {
		columns = append(columns, column{"FOLDER", func(r listed) string { return termtext.Line(cmp.Or(r.URL, r.Workspace)) }})
	}
	columns = append(columns, column{"TASK", listed.work})
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(rows, func(r listed) bool { return c.cell(r) != "" })
	})
	w := console.NewTable(a.stdout)
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.title
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
	for _, r := range rows {
		for i, c := range columns {
			cells[i] = cmp.Or(c.cell(r), "-")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// work says in a few words what the session does.
func (r listed) work() string {
	task, _, _ := strings.Cut(r.Task, "\n")
	command, _, _ := strings.Cut(r.LatestCommand, "\n")
	switch {
	case command == "":
		return cmp.Or(termtext.Short(task, 60), "-")
	case r.kind == session.KindExec:
		return termtext.Short(command, 60)
	default:
		return fmt.Sprintf("%s (then: %s)", termtext.Short(task, 60), termtext.Short(command, 30))
	}
}
