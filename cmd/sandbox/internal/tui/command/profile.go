package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

func (c Console) profile(ctx context.Context, ref string) error {
	from := c.Session.Status().Policy
	if ref == "" {
		c.listProfiles(from)
		return nil
	}
	stays := termtext.Line(from.Profile.Name) + " stays in force."
	to, err := from.WithProfile(ref)
	if err != nil {
		return withHint(err, stays)
	}
	differences := append(policy.Compare(from.Profile, to.Profile), policy.CompareValues(from.Profile, to.Profile)...)
	if len(differences) == 0 && from.ProfileRef == to.ProfileRef {
		c.say("%s is in force already.", termtext.Line(to.Profile.Name))
		return nil
	}
	agreed, err := c.agree(ctx, to, differences)
	if agreed && to.Profile.Workspace.Mode == profiles.Live {
		agreed, err = c.settleChanges(ctx)
	}
	if err == nil && agreed {
		err = c.Session.Switch(ctx, to)
	}
	switch {
	case err != nil:
		return withHint(err, stays)
	case !agreed:
		c.say("%s", stays)
	default:
		c.say("Switched to %s, in a new container.", termtext.Line(to.Profile.Name))
	}
	return nil
}

func withHint(err error, more string) error {
	kind, hint := fault.Describe(err)
	return fault.New(kind, err, strings.TrimSpace(hint+"\n"+more))
}

func (c Console) listProfiles(resolved policy.Resolved) {
	folder := policy.Folder{Dirs: resolved.Dirs, Path: resolved.Workspace}
	var pairs []pair
	for _, name := range folder.ProfileNames() {
		p, err := folder.LoadProfile(name)
		if err != nil {
			p.Description = err.Error()
		}
		pairs = append(pairs, pair{name, p.Description})
	}
	c.table(pairs)
	c.say("%s is in force. /profile NAME switches.", termtext.Line(resolved.Profile.Name))
}

// agree shows what would change, and asks unless all of it is known to be tighter.
func (c Console) agree(ctx context.Context, to policy.Resolved, differences []policy.Difference) (bool, error) {
	var lines []string
	for _, d := range differences {
		lines = append(lines, termtext.Line(d.String()))
	}
	body := strings.Join(append(lines, to.Notices...), "\n")
	title := "Switch to " + to.Profile.Name + "?"
	anyLooser := slices.ContainsFunc(differences, func(d policy.Difference) bool { return d.Looser })
	allTighter := !slices.ContainsFunc(differences, func(d policy.Difference) bool { return !d.Tighter })
	switch {
	case anyLooser:
		title = "Switch to " + to.Profile.Name + ", which is looser?"
		body += "\nThe sandbox's home folder starts afresh."
	case allTighter:
		if body != "" {
			c.quote(body)
		}
		return true, nil
	}
	return c.confirm(ctx, title, body)
}

// settleChanges has the pending changes applied or discarded, since a live workspace has no place for them. It
// reports false if the user wants neither.
func (c Console) settleChanges(ctx context.Context) (bool, error) {
	s, err := c.Session.Review(ctx)
	if err != nil {
		return false, err
	}
	defer s.Changes.Close()
	if s.Changes.Pending && s.Changes.Ignored > 0 {
		c.say("The sandbox's %s will not come along (%s).", termtext.Count(s.Changes.Ignored, "ignored file"),
			termtext.Line(strings.Join(s.Changes.IgnoredIn, ", ")))
	}
	if !sandbox.HasFiles(s.Changes) {
		return true, nil
	}
	files := termtext.Count(len(s.Changes.Files), "pending file")
	apply, err := c.confirm(ctx, fmt.Sprintf("That profile works on your folder itself. Apply %s first?", files), listed(s.Changes.Files))
	if err != nil {
		return false, err
	}
	if apply {
		return true, c.applyFrom(ctx, s, workspace.ApplyOptions{})
	}
	discard, err := c.confirm(ctx, fmt.Sprintf("Discard %s instead?", files), "")
	if err != nil || !discard {
		return false, err
	}
	if _, err := c.Session.Workspace().Revert(ctx); err != nil {
		return false, err
	}
	c.Session.Tell("The user discarded all the pending changes. The files are as they are in the user's folder.")
	c.say("Discarded %s.", files)
	return true, nil
}
