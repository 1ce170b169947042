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
		Args:              between(0, 1),
		ValidArgsFunction: a.completeProfileNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				a.config.Profile = args[0]
			}
			resolved, err := policy.Resolve(a.config.Flags())
			if err != nil {
				return err
			}
			promising := resolved
			if against != "" {
				if promising, err = resolved.WithProfile(against); err != nil {
					return err
				}
			}
			a.policies().PrintNotices(resolved.Notices)
			report, err := doctor.CheckProfile(cmd.Context(), resolved, promising.Profile, a.stderr)
			if err != nil {
				return err
			}
			return report.Print(a.stdout, resolved.Profile.Name)
		},
	}
	cmd.Flags().StringVar(&against, "against", "", "judge by the promises of another `profile`")
	cmd.Flags().StringVar(&a.config.Image, "image", "", "an image `reference`, host or auto (also SANDBOX_IMAGE)")
	cmd.Flags().StringVar(&a.config.Engine, "engine", "", "the `engine`: docker, podman, containerd or kubernetes (also SANDBOX_ENGINE)")
	return cmd
}
