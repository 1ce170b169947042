package console

import (
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

// maxListed bounds each list of ordinary files in a summary. Risky files have a bound of their own, so that no number
// of ordinary ones can crowd them out.
const (
	maxListed = 10
	maxRisky  = 50
)

const inFolder = "in your folder"

// Summary prints what a session came to, and the next command. applied says that its changes are in the folder now.
func Summary(w io.Writer, style termtext.Style, s sandbox.Summary, applied bool) {
	if s.Stats.Turns > 0 {
		took := (time.Duration(s.Stats.Millis) * time.Millisecond).Round(100 * time.Millisecond)
		fmt.Fprintln(w, style.Dim(fmt.Sprintf("%s, %s, %s, %s", termtext.Count(s.Stats.Turns, "turn"),
			termtext.Count(s.Stats.ToolCalls, "tool call"), s.Stats.Tokens(), took)))
	}
	if len(s.Hidden) > 0 {
		fmt.Fprintf(w, "Hidden from the sandbox: %s\n", termtext.SomeOf(s.Hidden, maxListed))
	}
	printRefusals(w, style, s.Refused)
	if s.Check != nil {
		fmt.Fprintf(w, "Check %s: %s\n", s.Check.Verdict(), termtext.Short(s.Check.Command, 200))
	}
	if s.Changes != nil {
		printChanges(w, style, s, applied)
		printOnlyCopies(w, style, s)
	}
}

// printChanges lists the changes, and the commands that come next.
func printChanges(w io.Writer, style termtext.Style, s sandbox.Summary, applied bool) {
	changes := s.Changes
	withheld, _ := FirstFew(changes.Withheld, maxListed)
	for _, file := range withheld {
		fmt.Fprintf(w, "Withheld: %s (%s)\n", termtext.Line(file.Path), termtext.Line(file.Reason))
	}
	hasWork := len(changes.Files) > 0 || changes.Commits
	hadModel := s.Stats.Turns > 0
	switch {
	case hasWork && s.Policy.URL != nil:
		listChanges(w, style, changes, "in the session's clone")
		fmt.Fprintf(w, "Next: %s, or %s\n", style.Cyan("sandbox diff "+s.ID), style.Cyan("sandbox cp "+s.ID+":PATH DEST"))
	case hasWork:
		where := inFolder
		if changes.Pending && !applied {
			where = "in the sandbox; your folder is untouched"
		}
		listChanges(w, style, changes, where)
		if hadModel && sandbox.HasFiles(changes) && !applied {
			fmt.Fprintf(w, "To test them: %s\n", style.Cyan("sandbox exec --resume "+s.ID+" -- CMD"))
		}
		printNextCommands(w, style, s.ID, changes, applied)
	case changes.Ignored > 0:
		fmt.Fprintf(w, "No changes, apart from %s.\n", termtext.Count(changes.Ignored, "ignored file"))
	case hadModel:
		fmt.Fprintln(w, "No changes.")
	}
}

func printRefusals(w io.Writer, style termtext.Style, refused []event.Network) {
	for _, n := range refused {
		remedy := termtext.Short(n.Why(), 200)
		allow := "allow it with " + style.Cyan(termtext.Line(n.Flag))
		switch {
		case n.Flag == "":
			// No flag would allow it, so the reason is all that there is to say.
		case n.Method == "":
			remedy = allow
		default:
			// The host itself is allowed, so the user needs to know what was asked of it.
			remedy += "; " + allow
		}
		fmt.Fprintf(w, "Refused a connection to %s; %s\n", termtext.Short(n.Host, 300), remedy)
	}
}

func listChanges(w io.Writer, style termtext.Style, changes *workspace.Changes, where string) {
	if len(changes.Files) == 0 {
		return
	}
	fmt.Fprintf(w, "%s changed %s:\n", termtext.Count(len(changes.Files), "file"), where)
	var risky, ordinary []workspace.Change
	for _, file := range changes.Files {
		if file.Risk != "" {
			risky = append(risky, file)
		} else {
			ordinary = append(ordinary, file)
		}
	}
	shown, more := FirstFew(risky, maxRisky)
	for _, file := range shown {
		fmt.Fprintf(w, "  %-8s %s %s\n", file.Kind, termtext.Line(file.Path), style.Yellow("(risky: "+termtext.Line(file.Risk)+")"))
	}
	if more > 0 {
		fmt.Fprintln(w, style.Yellow(fmt.Sprintf("  and %d more risky files", more)))
	}
	shown, more = FirstFew(ordinary, maxListed)
	for _, file := range shown {
		fmt.Fprintf(w, "  %-8s %s\n", file.Kind, termtext.Line(file.Path))
	}
	if more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
	if changes.Ignored > 0 {
		fmt.Fprintln(w, style.Dim("  "+termtext.Count(changes.Ignored, "ignored file")+" left out"))
	}
}

func printNextCommands(w io.Writer, style termtext.Style, id string, changes *workspace.Changes, applied bool) {
	command := func(words string) string { return style.Cyan("sandbox " + words) }
	switch {
	case len(changes.Files) == 0 || applied:
	case changes.Pending:
		fmt.Fprintf(w, "Next: %s, then %s or %s\n", command("diff "+id), command("apply "+id), command("discard "+id))
	default:
		fmt.Fprintf(w, "Next: %s shows what ran, and %s takes it back\n", command("logs "+id), command("undo "+id))
	}
	if changes.Commits {
		fmt.Fprintf(w, "The session made commits: %s brings them in\n", command("apply "+id+" --branch NAME"))
	}
}

// printOnlyCopies names what the session alone holds, beside the changes and commits that printNextCommands speaks of.
func printOnlyCopies(w io.Writer, style termtext.Style, s sandbox.Summary) {
	only := s.Changes.Only
	if only.Stashed {
		printStashed(w, style, s.ID)
		return
	}
	if only.Commits && !s.Changes.Commits {
		fmt.Fprintln(w, "The session has commits or tags that --branch cannot bring, such as a nested repository's; it is kept until you discard it")
	}
	if len(only.Edits) > 0 {
		changed := "The session changed files that you had not committed: " + termtext.SomeOf(only.Edits, maxListed) + "."
		fmt.Fprintf(w, "%s %s brings your versions back\n", style.Yellow(changed), style.Cyan("sandbox undo "+s.ID))
	}
}

func printStashed(w io.Writer, style termtext.Style, id string) {
	fmt.Fprintf(w, "%s %s puts them back\n",
		style.Yellow("The session stashed changes of your folder, perhaps your own."), style.Cyan(sandbox.UnstashCommand(id)))
}

// Dangers prints the part of a summary that even a quiet command shows: what has been done to the user's own folder
// that could run code or lose work.
func Dangers(w io.Writer, style termtext.Style, s sandbox.Summary) {
	if s.Changes == nil {
		return
	}
	if !s.Changes.Pending {
		listChanges(w, style, &workspace.Changes{Files: s.Changes.Risky()}, inFolder)
	}
	if s.Changes.Only.Stashed {
		printStashed(w, style, s.ID)
	}
}
