package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandbox/sandbox/internal/fault"
)

// usageError gives err the exit code of bad usage, and points to the command's help.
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
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "string" {
				flag.Value = nonEmpty{flag.Value}
			}
		})
	}
	for _, sub := range cmd.Commands() {
		checkArguments(sub)
	}
}

// nonEmpty refuses an empty value. That is most often a variable that was not set, and `--profile "$P"` must not fall
// back on a profile that may be looser.
type nonEmpty struct{ pflag.Value }

func (f nonEmpty) Set(value string) error {
	if value == "" {
		return errors.New("it is empty; leave the flag out to get the default")
	}
	return f.Value.Set(value)
}

// noArguments refuses any argument. For a command with subcommands, it takes the argument for a misspelt one.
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
	if !cmd.HasParent() {
		return fmt.Errorf("unknown command %q; a task goes after `sandbox run`", args[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// argsBetween takes from least to most arguments. Unlike cobra's checks, it shows how the command is written.
func argsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		form := cmd.Use
		if cmd.HasParent() {
			form = cmd.Parent().CommandPath() + " " + form
		}
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: write `%s`", form)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q: write `%s`", args[most], form)
		}
		return nil
	}
}

// oneOrNone takes an argument that has a default. An empty one is refused: `trust "$DIR"` must not trust the current
// folder if the variable is not set.
func oneOrNone(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the argument is empty; leave it out to get the default")
	}
	return argsBetween(0, 1)(cmd, args)
}

// oneID takes a session's id or none. An empty one is refused, or `discard "$ID"` would hit the latest session.
func oneID(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the session's id is empty; leave it out to get this folder's latest")
	}
	return argsBetween(0, 1)(cmd, args)
}

// manyIDs takes any number of ids, and like oneID no empty one.
func manyIDs(_ *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return errors.New("a session's id is empty")
	}
	return nil
}

// optionalArg returns the one argument, or "" if there is none. As an id, that stands for the folder's latest session.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// optionalIDs returns the arguments, or one "" for the folder's own session.
func optionalIDs(args []string) []string {
	if len(args) == 0 {
		return []string{""}
	}
	return args
}

// splitAtDash returns the arguments before "--", and those after it.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return args, nil
	}
	return args[:dash], args[dash:]
}

// idAndPaths checks the arguments of a command that is written `[ID] [-- PATH...]`.
func idAndPaths(cmd *cobra.Command, args []string) error {
	ids, _ := splitAtDash(cmd, args)
	if len(ids) > 1 {
		return errors.New("give one session at most, and paths after --")
	}
	return oneID(cmd, ids)
}
