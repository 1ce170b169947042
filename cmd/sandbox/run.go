package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/run"
)

func (a *app) runCommand() *cobra.Command {
	opts := run.Options{Format: run.Text, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	cmd := &cobra.Command{
		Use:   "run [flags] TASK",
		Short: "Carry out one task, with every tool call in a container",
		Long: `Carry out one task, with every tool call in a container.

Piped input is appended to the task, or is the task. The answer goes to stdout, and progress and a summary of the
changes to stderr. Edits and commands are confirmed on the terminal, unless --yes or your settings approve them.`,
		Example: `  sandbox run "make the failing test pass"
  sandbox run --detach --name retry "retry failed uploads"
  sandbox run --yes --check "npm test" --apply "fix the date parser"
  git diff | sandbox run --profile readonly "review this change"
  sandbox run --yes --allow-host @downloads -o json "install the dependencies and run the tests"`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.checkBounds(cmd); err != nil {
				return run.Refuse(opts, err)
			}
			if opts.Detach && !run.IsHolder() {
				return run.Detach(cmd.Context(), a.args, opts)
			}
			opts.Session = a.config
			opts.Session.Task = strings.Join(args, " ")
			return run.Run(cmd.Context(), opts)
		},
	}
	a.sessionFlags(cmd)
	a.modelFlags(cmd)
	cmd.Flags().VarP(&opts.Format, "output-format", "o", "text, json or stream-json")
	cmd.Flags().BoolVarP(&opts.Detach, "detach", "d", false, "print the session's id and go on in the background; questions wait for sandbox attach")
	cmd.Flags().BoolVar(&opts.Apply, "apply", false, "apply the changes to your folder when the task succeeds")
	cmd.Flags().BoolVar(&opts.AllowRisky, "allow-risky", false, "with --apply, also apply files that your machine would run without asking")
	a.checkFlag(cmd)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// The error is reported in the format that was asked for. Parsing stopped at the bad flag, and the format may
		// stand after it, so the arguments are parsed again for that flag alone.
		rest := pflag.NewFlagSet("run", pflag.ContinueOnError)
		rest.ParseErrorsAllowlist.UnknownFlags = true
		rest.SetOutput(io.Discard)
		rest.AddFlag(cmd.Flags().Lookup("output-format"))
		_ = rest.Parse(a.args) // The first error is the one to report.
		return run.Refuse(opts, usageError(cmd, err))
	})
	return cmd
}
