package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/doctor"
	"github.com/sandbox/sandbox/internal/policy"
)

func (a *app) profileCheckCommand() *cobra.Command {
	var against string
	cmd := &cobra.Command{
		Use:   "check [NAME]",
		Short: "Try a profile's promises in a real container (default: the one in force here)",
		Example: `  sandbox profile check
  sandbox profile check mine --against untrusted`,
		Args:              oneOrNone,
		ValidArgsFunction: a.completeProfileNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				a.config.Profile = args[0]
			}
			resolved, err := policy.Resolve(a.config.Flags())
			if err != nil {
				return err
			}
			judgedBy := resolved
			if against != "" {
				judgedBy, err = resolved.WithProfile(against)
				if err != nil {
					return err
				}
			}
			a.policies().PrintNotices(resolved.Notices)
			report, err := doctor.CheckProfile(cmd.Context(), resolved, judgedBy.Profile, a.stderr)
			if err != nil {
				return err
			}
			return report.Print(a.stdout, resolved.Profile.Name)
		},
	}
	cmd.Flags().StringVar(&against, "against", "", "judge by the promises of another `profile`")
	a.containerFlags(cmd)
	return cmd
}
