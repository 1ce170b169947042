package logs

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/termtext"
)

//go:embed page.html
var pageTemplate string

// What a page holds at most, so that a browser can open it: of one entry, of all output, and of the diff.
const (
	maxPageEntry  = 64 << 10
	maxPageOutput = 8 << 20
	maxPageDiff   = 8 << 20
)

type (
	pageHead struct {
		ID       string
		Facts    []fact
		Sections []section
		Mounts   section
	}
	pageEntry struct {
		Time, Label        string
		Tone               tone
		Text, Detail, Diff string
	}
	pageFoot struct {
		Omitted int
		Diff    string
		DiffCut bool
	}
)

// Page writes a session as one HTML page that loads nothing and runs nothing.
func (a *Archive) Page(ctx context.Context, ref, path string, filter Filter) error {
	d, err := a.digest(ctx, ref)
	if err != nil {
		return err
	}
	page, err := template.New("page").Funcs(template.FuncMap{
		"line": termtext.Line, "text": termtext.Escape, "diffClass": diffClass,
		"lines": func(text string) []string { return slices.Collect(strings.Lines(text)) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return a.export(path, func(w io.Writer) error {
		head := pageHead{ID: d.ID, Facts: d.facts(), Sections: slices.Concat(d.actions(), d.traces(maxDigested)), Mounts: d.mounts()}
		if err := page.ExecuteTemplate(w, "head", head); err != nil {
			return err
		}
		omitted, err := a.eachPageEntry(ctx, d.ID, filter, func(entry pageEntry) error { return page.ExecuteTemplate(w, "entry", entry) })
		if err != nil {
			return err
		}
		diff, diffCut, err := a.diff(ctx, d)
		if err != nil {
			return err
		}
		return page.ExecuteTemplate(w, "foot", pageFoot{Omitted: omitted, Diff: diff, DiffCut: diffCut})
	})
}

// eachPageEntry passes a session's timeline to write. Once the page holds maxPageOutput of output, further output is
// left out and counted. What was said, called and decided always stays.
func (a *Archive) eachPageEntry(ctx context.Context, id string, filter Filter, write func(pageEntry) error) (omitted int, err error) {
	const markupSize = 100 // roughly, of one entry
	output := 0
	// The digest has warned of damage.
	_, err = a.store.ReadJournal(ctx, id, session.Reading{Each: func(e event.Event, _ []byte) error {
		if !filter.takes(e) {
			return nil
		}
		entry := pageEntryOf(e)
		isOutput := entry.Tone == quiet
		output += len(entry.Detail)
		if isOutput {
			output += len(entry.Text) + markupSize
		}
		full := output > maxPageOutput
		if full && isOutput {
			omitted++
			return nil
		}
		if full && entry.Detail != "" {
			omitted++
			entry.Detail = ""
		}
		return write(entry)
	}})
	return omitted, err
}

func pageEntryOf(e event.Event) pageEntry {
	entry := describe(e)
	text := strings.TrimSuffix(strings.ReplaceAll(entry.text, "\r\n", "\n"), "\n")
	return pageEntry{
		Time:   e.Time.Local().Format(time.TimeOnly),
		Label:  entry.label,
		Tone:   entry.tone,
		Text:   cut(text, maxPageEntry),
		Detail: cut(entry.detail, maxPageEntry),
		Diff:   cut(entry.diff, maxPageEntry),
	}
}

func diffClass(line string) string {
	switch {
	case strings.HasPrefix(line, "diff "):
		return "strong"
	case strings.HasPrefix(line, "@@"):
		return "hunk"
	case strings.HasPrefix(line, "+"):
		return "added"
	case strings.HasPrefix(line, "-"):
		return "removed"
	default:
		return "plain"
	}
}

func (a *Archive) diff(ctx context.Context, d *digest) (text string, cutShort bool, err error) {
	if d.Pending == 0 {
		return "", false, nil
	}
	changes, err := a.snapshot(ctx, d.ID)
	if err != nil || changes == nil {
		return "", false, err
	}
	defer changes.Close()
	var kept strings.Builder
	err = changes.WriteDiff(&bounded.Writer{W: &kept, Limit: maxPageDiff})
	// The journal has no key, but the user's own files may.
	secrets := policy.Resolved{Workspace: d.Workspace, Profile: d.Policy}.Secrets()
	text = redact.New(secrets...).String(kept.String())
	if errors.Is(err, bounded.ErrTooLarge) {
		return text, true, nil
	}
	return text, false, err
}
