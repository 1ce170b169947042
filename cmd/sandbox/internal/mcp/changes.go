package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/tools"
)

const (
	changesTool = "show_changes"
	maxDiff     = 100_000
	maxNamed    = 200
)

func offersChanges(resolved policy.Resolved) bool {
	return resolved.Profile.Workspace.Mode == profiles.Review && resolved.Rules.Offers(changesTool)
}

func changesDeclaration() tools.Declaration {
	return tools.Declaration{
		Name: changesTool, ReadOnly: true,
		Description: "Shows the changes that wait in the sandbox's private copy, as a diff. Only the user can apply them.",
		Schema: json.RawMessage(`{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"},` +
			`"description":"Only these files and folders, relative to the workspace."}}}`),
	}
}

func showChanges(ctx context.Context, s *runner.Session, given json.RawMessage) tools.Result {
	var args struct {
		Paths []string `json:"paths"`
	}
	if len(given) > 0 && json.Unmarshal(given, &args) != nil {
		return tools.Result{Error: changesTool + ` takes only "paths", an array of strings.`}
	}
	changes, err := s.Workspace().Changes(ctx)
	if err != nil {
		return tools.Result{Error: "The changes could not be listed: " + err.Error()}
	}
	defer changes.Close()
	if changes.Files, err = changes.Select(args.Paths); err != nil {
		return tools.Result{Error: err.Error()}
	}
	if len(changes.Files) == 0 {
		return tools.Result{Output: "There are no pending changes."}
	}
	var text strings.Builder
	out := &bounded.Writer{W: &text, Limit: maxDiff}
	status := s.Status()
	take := "sandbox apply " + status.ID
	if status.Policy.URL != nil {
		take = "sandbox cp " + status.ID + ":PATH DEST"
	}
	fmt.Fprintf(out, "%s changed. The user can review them with `sandbox diff %s`, and take them with `%s`.\n",
		termtext.Count(len(changes.Files), "file"), status.ID, take)
	named, _ := console.FirstFew(changes.Files, maxNamed)
	for _, file := range named {
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s %q %s", file.Kind, file.Path, file.Risk)))
	}
	fmt.Fprintln(out)
	err = changes.WriteDiff(out)
	if out.Exceeded() {
		text.WriteString("\n[The rest is left out. Ask for fewer paths.]")
	} else if err != nil {
		return tools.Result{Error: "The diff could not be made: " + err.Error()}
	}
	return tools.Result{Output: strings.ToValidUTF8(s.Record().Secrets().String(text.String()), "\ufffd")}
}
