package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/vet"
	"github.com/sandbox/sandbox/internal/giturl"
)

func (a *app) vetCommand() *cobra.Command {
	opts := vet.Options{Stdout: a.stdout, Stderr: a.stderr}
	cmd := &cobra.Command{
		Use:   "vet [DIR|URL] [flags] [-- CMD [ARG...]]",
		Short: "Find out what a stranger's repository really does",
		Long: `Find out what a stranger's repository really does. It needs no model and no key.

It installs and tests the project, or runs your command, on a private copy among decoy secrets. Only downloads from the
package registries leave: the gateway answers for every other host. The report names what was read, sent and planted, and
by which package's script. It exits with 5 for a finding above low, and with 1 if the run was incomplete.`,
		Example: `  sandbox vet
  sandbox vet https://example.com/acme/tool.git
  sandbox vet ../tool --html report.html -- make install`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Session = a.config.Config
			args, opts.Argv = splitAtDash(cmd, args)
			switch {
			case len(args) > 1:
				return usageError(cmd, errors.New("vet takes one folder or URL; a command goes after --"))
			case len(args) == 1 && opts.Session.Workspace != "":
				return usageError(cmd, errors.New("name the folder or URL once, with or without -C"))
			case len(args) == 1 && args[0] == "", len(opts.Argv) > 0 && opts.Argv[0] == "":
				return usageError(cmd, errors.New("the folder or the command is empty"))
			case opts.JSON && opts.HTML == "-":
				return usageError(cmd, errors.New("--json and --html cannot both go to stdout"))
			case len(args) == 1:
				opts.Session.Workspace = args[0]
			}
			if len(opts.Session.Credentials) > 0 && !giturl.Is(opts.Session.Workspace) {
				return usageError(cmd, errors.New("--credential is only for cloning a URL: the vetted code never gets one"))
			}
			return vet.Run(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.JSON, "json", false, "print the report as JSON")
	flags.StringVar(&opts.HTML, "html", "", "also write the report to this `file`, as one page")
	flags.StringVar(&a.config.Profile, "profile", "", "take the image, runtime, limits, denied hosts and hidden files from the profile of this `name`")
	a.containerFlags(cmd)
	flags.StringArrayVar(&a.config.Credentials, "credential", nil, "log in for the clone of a URL, and for nothing else: `ENV@HOST`")
	return cmd
}
