package policies

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
)

// GrantTrust trusts a folder, and says what that turns on.
func (c Commands) GrantTrust(folder policy.Folder) error {
	grant, err := folder.Trust()
	if err != nil {
		return err
	}
	effect, notice := images.DescribeProject(folder.Path)
	if effect != "" {
		grant.Effects = append(grant.Effects, effect)
	}
	if notice != "" {
		grant.Notices = append(grant.Notices, notice)
	}
	fmt.Fprintf(c.Stdout, "Trusted %s and the folders beneath it. This turns on:\n", termtext.Line(folder.Path))
	for _, effect := range grant.Effects {
		fmt.Fprintln(c.Stdout, " ", termtext.Line(effect))
	}
	if len(grant.Files) > 0 {
		fmt.Fprintf(c.Stdout, "The trust ends when any of these changes: %s.\n", termtext.Line(strings.Join(grant.Files, ", ")))
	}
	fmt.Fprintln(c.Stdout, "`sandbox trust --revoke` takes it back.")
	c.PrintNotices(grant.Notices)
	return nil
}

// RevokeTrust stops trusting a folder.
func (c Commands) RevokeTrust(folder policy.Folder) error {
	if err := folder.Revoke(); err != nil {
		return err
	}
	fmt.Fprintf(c.Stdout, "%s is not trusted.\n", termtext.Line(folder.Path))
	current, err := policy.Resolve(policy.Flags{Workspace: folder.Path})
	if err == nil && current.ProfileOrigin != policy.FromDefault {
		fmt.Fprintf(c.Stderr, "Its profile is still %s, chosen by %s.\n", termtext.Line(current.ProfileRef), current.ProfileOrigin)
	}
	return nil
}

// ListTrust prints what is decided about each folder.
func (c Commands) ListTrust(folder policy.Folder) error {
	decisions, err := folder.Decisions()
	if err != nil {
		return err
	}
	if len(decisions) == 0 {
		fmt.Fprintln(c.Stderr, "No folder is trusted.")
		return nil
	}
	table := console.NewTable(c.Stdout)
	fmt.Fprintln(table, "FOLDER\tTRUST\tPROFILE\tHOSTS\tSAVED")
	for _, d := range decisions {
		level := cmp.Or(string(d.Level), "-")
		if d.Stale {
			level += " (changed since)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", termtext.Line(d.Path), level, termtext.Line(cmp.Or(d.Profile, "-")),
			termtext.Line(cmp.Or(strings.Join(d.Hosts, " "), "-")), termtext.Line(cmp.Or(d.Saved, "-")))
	}
	return table.Flush()
}
