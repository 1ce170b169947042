package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/editor"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/transcript"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
)

// conversation is a session from its opening to its summary, on any kind of terminal. Its methods are called one at a time.
type conversation struct {
	cfg    runner.Config
	folder policy.Folder
	out    *transcript.Transcript

	console command.Console
	// used says that something was entered.
	used bool
	// historyFailed says that the prompt's history could not be stored, and is not tried again.
	historyFailed bool
}

// open returns while the container starts.
func (v *conversation) open(ctx context.Context, asker ask.Asker) error {
	cfg := v.cfg
	cfg.Kind = session.KindInteractive
	cfg.Asker = asker
	cfg.Events = v.show
	cfg.Progress = v.out
	cfg.Interactive = true
	s, err := runner.Open(ctx, cfg)
	if err != nil {
		return err
	}
	v.console = command.Console{Session: s, Asker: asker, Out: v.out}
	status := s.Status()
	v.folder.Path = status.Policy.Workspace
	v.out.SetFolder(v.folder.Path)
	v.introduce(status)
	if cfg.Resume != "" {
		v.recap(ctx, status.ID)
	}
	return nil
}

// recap shows where a resumed conversation stood.
func (v *conversation) recap(ctx context.Context, id string) {
	var recap transcript.Recap
	_, err := session.In(v.folder.Dirs.State).ReadJournal(ctx, id, session.Reading{Each: func(e event.Event, _ []byte) error {
		recap.See(e)
		return nil
	}})
	v.out.Recap(recap)
	v.out.EndTurn(err)
	if v.cfg.Resume != Latest {
		return
	}
	stored, _ := sessionsOf(v.folder) // Without the list, only this note is missing.
	if len(stored) > 1 {
		note := fmt.Sprintf("This folder has %d sessions; `sandbox --resume list` lets you choose.", len(stored))
		v.out.Print(layout.Prose(note, v.out.Width())...)
	}
}

// show puts a heading above the session's events.
func (v *conversation) show(e event.Event) {
	if p := e.Profile; p != nil && p.From == "" {
		style := v.out.Style()
		facts := console.FirstLine(*p)
		v.out.Print(layout.Wrap(style.Bold("sandbox")+" "+style.Dim(facts), v.out.Width())...)
	}
	v.out.Show(e)
}

// introduce says what the profile means for the user's folder.
func (v *conversation) introduce(status runner.Status) {
	folder := v.folder.Path
	if home := v.folder.Dirs.Home; dirs.Within(home, folder) {
		folder = "~" + strings.TrimPrefix(folder, home)
	}
	folder = termtext.Line(folder)
	var text string
	switch status.Policy.Profile.Workspace.Mode {
	case profiles.ReadOnly:
		text = fmt.Sprintf("The agent can read %s and cannot change it.", folder)
	case profiles.Review:
		text = fmt.Sprintf("The agent works on a copy of %s. Your files change only when you /apply.", folder)
	case profiles.Live:
		text = fmt.Sprintf("The agent works on %s itself: approved changes take effect at once.", folder)
	}
	if len(status.Hidden) > 0 {
		text += "\nHidden from it: " + termtext.Short(termtext.SomeOf(status.Hidden, 5), 300)
	}
	v.out.Print(layout.Prose(text, v.out.Width())...)
}

// store keeps an entry for the prompt's history.
func (v *conversation) store(entry command.Entry) {
	if v.historyFailed {
		return
	}
	s := v.console.Session
	if err := editor.Store(v.folder, entry, s.Record().Secrets()); err != nil {
		v.historyFailed = true
		s.Events().Warn("prompts are not kept for later sessions: " + err.Error())
	}
}

// do carries an entry out, and shows how it ended.
func (v *conversation) do(ctx context.Context, entry command.Entry) {
	v.used = true
	v.store(entry)
	err := v.console.Do(ctx, entry)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	v.out.EndTurn(err)
}

// flush prints the finished rows.
func (v *conversation) flush(w io.Writer) {
	if rows := v.out.Take(math.MaxInt, math.MaxInt); len(rows) > 0 {
		fmt.Fprintln(w, strings.Join(rows, "\n"))
	}
}

// close ends the session, and says what is left of it.
func (v *conversation) close(ctx context.Context, outcome error, w io.Writer) error {
	v.out.Close()
	s := v.console.Session
	if s == nil {
		v.flush(w)
		return nil
	}
	summary, err := s.Stop(ctx)
	v.flush(w)
	untouched := err == nil && summary.Changes != nil && len(summary.Changes.Files) == 0 && !summary.Changes.Only.Any()
	if !v.used && v.cfg.Resume == "" && untouched {
		// It would only stand in the way of --resume.
		return s.Remove(ctx)
	}
	closeErr := s.Close(ctx, errors.Join(outcome, err))
	style := v.out.Style()
	fmt.Fprintln(w)
	console.Summary(w, style, summary, false)
	fmt.Fprintf(w, "%s continues this session.\n", style.Cyan("sandbox --resume "+summary.ID))
	return closeErr
}

func terminalWidth(terminal *os.File) int {
	width, _ := console.Size(terminal)
	return width
}
