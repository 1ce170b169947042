package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/setup"
)

func (a *app) setupCommand() *cobra.Command {
	var status, remove bool
	cmd := &cobra.Command{
		Use:   "setup [flags] [-- CMD [ARG...]]",
		Short: "Install this folder's dependencies once, for every later session",
		Long: `Install this folder's dependencies once, for every later session.

It runs in a sandbox, on a private copy, with the package registries allowed, and changes nothing in your folder. The
home folder and the ignored files that it leaves are the folder's environment, and each new session of the same profile
starts from a copy. Without a command it runs the profile's setup, or what the project's files call for.`,
		Example: `  sandbox setup
  sandbox setup -- 'npm ci && npm run build'
  sandbox setup --from latest
  sandbox setup --status`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts := setup.Options{Session: a.config.Config, Argv: args, Stdout: a.stdout, Stderr: a.stderr}
			prepares := len(args) > 0 || a.config.From != "" || a.config.Save
			switch {
			case status && remove, status && prepares, remove && prepares:
				return usageError(cmd, errors.New("--status and --clear go with neither each other, a command, --from nor --save"))
			case a.config.Resume != "" || a.config.Name != "" || a.config.Setup || a.config.Fresh || len(a.config.Publish) > 0:
				return usageError(cmd, errors.New("setup takes none of --resume, --name, --setup, --fresh and --publish"))
			case len(args) > 0 && args[0] == "":
				return usageError(cmd, errors.New("the command is empty"))
			case status:
				return setup.Status(cmd.Context(), opts)
			case remove:
				return setup.Clear(cmd.Context(), opts)
			}
			return setup.Run(cmd.Context(), opts)
		},
	}
	a.sessionFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&status, "status", false, "show the environment, and whether it is up to date")
	flags.BoolVar(&remove, "clear", false, "remove the environment")
	flags.BoolVar(&a.config.Toolchains, "toolchains", false, "say yes to the toolchains of your home folder that the project needs")
	flags.Lookup("from").Usage = "make the environment of the home folder and ignored files of the session with this `id`, or latest"
	hideFlags(cmd, "resume", "name", "setup", "fresh", "publish")
	// Flags after the command's name are its own.
	flags.SetInterspersed(false)
	return cmd
}
