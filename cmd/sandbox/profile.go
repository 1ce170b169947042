package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/policies"
	"github.com/sandbox/sandbox/internal/policy"
)

func (a *app) profileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile",
		Short: "List, compare, choose and check trust profiles",
		Example: `  sandbox profile list
  sandbox profile diff untrusted standard
  sandbox profile use readonly`,
	}
	cmd.AddCommand(a.profileListCommand(), a.profileShowCommand(), a.profileDiffCommand(), a.profileUseCommand(), a.profileCheckCommand())
	return cmd
}

func (a *app) profileListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the profiles, and mark the one in force here",
		Example: `  sandbox profile list`,
		RunE:    func(*cobra.Command, []string) error { return a.policies().ListProfiles() },
	}
}

func (a *app) profileShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show [NAME]",
		Short: "Print a profile with all that it extends (default: the one in force here)",
		Example: `  sandbox profile show
  sandbox profile show standard`,
		Args:              oneOrNone,
		ValidArgsFunction: a.completeProfileNames,
		RunE:              func(_ *cobra.Command, args []string) error { return a.policies().ShowProfile(optionalArg(args)) },
	}
}

func (a *app) profileDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show what is looser or tighter in B than in A",
		Example: `  sandbox profile diff untrusted standard
  sandbox profile diff untrusted ./mine.yaml`,
		Args:              argsBetween(2, 2),
		ValidArgsFunction: a.completeProfileNames,
		RunE:              func(_ *cobra.Command, args []string) error { return a.policies().DiffProfiles(args[0], args[1]) },
	}
}

func (a *app) completeProfileNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	folder, err := policy.OpenFolder(a.config.Workspace)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return folder.ProfileNames(), cobra.ShellCompDirectiveDefault
}

func (a *app) policies() policies.Commands {
	return policies.Commands{Flags: a.config.Flags(), Stdout: a.stdout, Stderr: a.stderr}
}
