package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/agent"
	"github.com/sandbox/sandbox/internal/config"
	"github.com/sandbox/sandbox/internal/fault"
)

// app is what the commands share: the streams, and the flags that say where and how to work.
type app struct {
	stdin, stdout, stderr *os.File
	flags                 config.Flags
	session               agent.Config
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "sandbox",
		Short:         "Let an AI agent work on a repository that nobody has vetted",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&a.flags.Workspace, "workspace", "C", "", "the `folder` to work on (default: this one)")
	a.interactive(root)
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(a.runCommand())
	root.AddCommand(slices.Concat(
		a.execCommands(), a.changeCommands(), a.recordCommands(), a.policyCommands(), a.setupCommands(), a.mcpCommands(),
	)...)
	checkArguments(root)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fault.New(fault.Usage, err, fmt.Sprintf("See `%s --help`.", cmd.CommandPath()))
}

// checkArguments makes every command refuse arguments that it does not take, with the exit code of bad usage.
func checkArguments(cmd *cobra.Command) {
	check := cmd.Args
	if check == nil {
		check = noArguments
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		checkArguments(sub)
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if !cmd.HasSubCommands() {
		return fmt.Errorf("unexpected argument %q", args[0])
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}
