package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/shell"
)

// joiningFlags are the only flags that go with joining a running session. The others shape a container.
var joiningFlags = []string{"resume", "workspace", "no-tty", "quiet"}

// runsDirectly gives exec or shell their flags and their action.
func (a *app) runsDirectly(cmd *cobra.Command) *cobra.Command {
	opts := shell.Options{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Session = a.config.Config
		opts.Argv = args
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if !slices.Contains(joiningFlags, flag.Name) {
				opts.ContainerFlags = append(opts.ContainerFlags, "--"+flag.Name)
			}
		})
		return shell.Run(cmd.Context(), opts)
	}
	a.sessionFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("resume").Usage = "continue the session with this `id`, or latest; one that is running is joined"
	flags.BoolVar(&opts.New, "new", false, "start afresh instead of continuing this folder's last exec or shell session")
	flags.BoolVarP(&opts.NoTerminal, "no-tty", "T", false, "use pipes even at a terminal")
	flags.BoolVarP(&opts.Quiet, "quiet", "q", false, "leave out the first line, notes and the summary of changes")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if opts.New && a.config.Resume != "" {
			return usageError(cmd, errors.New("--new and --resume contradict each other"))
		}
		return nil
	}
	return cmd
}
