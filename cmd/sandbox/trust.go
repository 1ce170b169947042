package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/policy"
)

func (a *app) trustCommand() *cobra.Command {
	var revoke, list bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Trust a folder and its settings as they are now",
		Long: `Trust a folder and those beneath it: their default profile becomes standard, which edits them at once.
The folder's own settings and Dockerfile come into force, until their content changes.`,
		Example: `  sandbox trust
  sandbox trust --list
  sandbox trust ~/src/app --revoke`,
		Args: func(cmd *cobra.Command, args []string) error {
			if list && (revoke || len(args) > 0) {
				return errors.New("--list goes with neither a folder nor --revoke")
			}
			return oneOrNone(cmd, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			path := cmp.Or(optionalArg(args), a.config.Workspace)
			open := policy.OpenFolder
			if revoke || list {
				// These work for a folder that is gone, too.
				open = policy.NameFolder
			}
			folder, err := open(path)
			switch {
			case err != nil:
				return err
			case list:
				return a.policies().ListTrust(folder)
			case revoke:
				return a.policies().RevokeTrust(folder)
			}
			return a.policies().GrantTrust(folder)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "stop trusting the folder, and forget the hosts allowed in it and what is saved for it")
	cmd.Flags().BoolVar(&list, "list", false, "list what is decided about each folder")
	return cmd
}
