package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/batch"
)

// singleSessionFlags make sense for one session only, so a batch does not take them.
var singleSessionFlags = []string{"resume", "name", "from", "publish", "save"}

func (a *app) batchCommand() *cobra.Command {
	opts := batch.Options{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	cmd := &cobra.Command{
		Use:   "batch [flags] FILE",
		Short: "Carry out many tasks or commands, over folders and URLs",
		Long: `Carry out many tasks or commands, over folders and URLs, each in a session of its own.

FILE is a YAML list, or JSON Lines. An entry has a name, a workspace, and either a task or a command. It may have a
check, a profile and a model, which win over the flags. Paths start at the file's folder. FILE may be a
pipe, or - for stdin, and then they start at this folder.

  - name: api
    workspace: services/api
    task: Make the failing test pass
    check: npm test

Nobody is asked anything: --yes approves tool calls, and --allow-host allows hosts. The results are JSON Lines.`,
		Example: `  sandbox batch tasks.yaml --yes --jobs 8 --results results.jsonl
  sandbox batch commands.jsonl | jq 'select(.exit_code != 0) | .name'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one batch file")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Jobs < 1 {
				return usageError(cmd, errors.New("--jobs must be at least 1"))
			}
			if err := a.checkBounds(cmd); err != nil {
				return err
			}
			opts.Session, opts.File = a.config, args[0]
			return batch.Run(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&opts.Jobs, "jobs", "j", 4, "run this `number` of entries at a time")
	flags.StringVar(&opts.Results, "results", "", "write the results to this `file` and not to stdout, and skip the entries that it shows as finished")
	flags.BoolVar(&opts.RetryFailed, "retry-failed", false, "also run the entries again whose result in that file is a failure")
	// The flags of a session are declared on a scratch command, and only those that suit a batch are taken from it.
	single := &cobra.Command{}
	a.sessionFlags(single)
	single.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(singleSessionFlags, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	a.modelFlags(cmd)
	a.checkFlag(cmd)
	return cmd
}
