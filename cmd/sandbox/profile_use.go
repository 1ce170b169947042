package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) profileUseCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "use NAME",
		Short: "Use a profile in this folder from now on",
		Example: `  sandbox profile use readonly
  sandbox profile use --clear`,
		ValidArgsFunction: a.completeProfileNames,
		Args: func(_ *cobra.Command, args []string) error {
			names := 1
			if forget {
				names = 0
			}
			if len(args) != names {
				return errors.New("give the name of one profile, or --clear")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if forget {
				return a.policies().ForgetProfile()
			}
			return a.policies().UseProfile(args[0])
		},
	}
	cmd.Flags().BoolVar(&forget, "clear", false, "forget this folder's choice")
	return cmd
}
