package policies

import (
	"errors"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
)

// ListProfiles works while the settings are broken, since it helps to mend them.
func (c Commands) ListProfiles() error {
	folder, err := policy.OpenFolder(c.Flags.Workspace)
	if err != nil {
		return err
	}
	current, resolveErr := policy.Resolve(c.Flags)
	table := console.NewTable(c.Stdout)
	fmt.Fprintln(table, "  NAME\tWORKSPACE\tGIT\tNETWORK\tDESCRIPTION")
	for _, name := range folder.ProfileNames() {
		mark := " "
		if name == current.ProfileRef && resolveErr == nil {
			mark = "*"
		}
		p, err := folder.LoadProfile(name)
		if err != nil {
			p.Description = "invalid: " + err.Error()
		}
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\t%s\n", mark, termtext.Line(name), p.Workspace.Mode, p.Workspace.Git, p.Network.Mode, termtext.Line(p.Description))
	}
	if err := errors.Join(table.Flush(), resolveErr); err != nil {
		return err
	}
	c.printProfileInForce(current)
	return nil
}

func (c Commands) printProfileInForce(current policy.Resolved) {
	c.PrintNotices(current.Notices)
	fmt.Fprintf(c.Stderr, "In force here: %s, chosen by %s.\n", termtext.Line(current.ProfileRef), current.ProfileOrigin)
}

// ShowProfile prints the profile that ref names. If ref is empty, it prints the one in force.
func (c Commands) ShowProfile(ref string) error {
	if ref == "" {
		current, err := policy.Resolve(c.Flags)
		if err != nil {
			return err
		}
		c.printProfileInForce(current)
		return c.printProfile(current.Profile)
	}
	folder, err := policy.OpenFolder(c.Flags.Workspace)
	if err != nil {
		return err
	}
	profile, err := folder.LoadProfile(ref)
	if err != nil {
		return err
	}
	return c.printProfile(profile)
}

func (c Commands) printProfile(profile profiles.Profile) error {
	_, err := fmt.Fprintf(c.Stdout, "# %s\n%s", termtext.Line(profile.Name), policy.Render(profile))
	return err
}

// DiffProfiles prints what is looser or tighter in the second.
func (c Commands) DiffProfiles(first, second string) error {
	folder, err := policy.OpenFolder(c.Flags.Workspace)
	if err != nil {
		return err
	}
	from, err := folder.LoadProfile(first)
	if err != nil {
		return err
	}
	to, err := folder.LoadProfile(second)
	if err != nil {
		return err
	}
	style := termtext.StyleFor(c.Stdout)
	differences := policy.CompareAll(from, to)
	if len(differences) == 0 {
		fmt.Fprintln(c.Stderr, "The two profiles are the same.")
	}
	for _, difference := range differences {
		line := termtext.Line(difference.String())
		switch {
		case difference.Looser:
			line = style.Red(line)
		case difference.Tighter:
			line = style.Green(line)
		}
		fmt.Fprintln(c.Stdout, line)
	}
	return nil
}

// UseProfile remembers a profile for the folder.
func (c Commands) UseProfile(ref string) error {
	folder, err := policy.OpenFolder(c.Flags.Workspace)
	if err != nil {
		return err
	}
	profile, err := folder.Use(ref)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Stdout, "%s now uses the profile %s.\n", termtext.Line(folder.Path), termtext.Line(profile.Name))
	if os.Getenv("SANDBOX_PROFILE") != "" {
		c.PrintNotices([]string{"SANDBOX_PROFILE is set, and beats this choice."})
	}
	return nil
}

// ForgetProfile undoes UseProfile.
func (c Commands) ForgetProfile() error {
	folder, err := policy.OpenFolder(c.Flags.Workspace)
	if err != nil {
		return err
	}
	if err := folder.ForgetProfile(); err != nil {
		return err
	}
	fmt.Fprintf(c.Stdout, "No profile is remembered for %s.\n", termtext.Line(folder.Path))
	return nil
}
