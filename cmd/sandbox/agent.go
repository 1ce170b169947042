package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/agents"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/shell"
)

func (a *app) agentCommand() *cobra.Command {
	opts := shell.Options{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	cmd := &cobra.Command{
		Use:   "agent NAME [flags] [-- ARG...]",
		Short: "Run Claude Code, Codex, Gemini CLI or OpenCode in the sandbox",
		Long: `Run Claude Code, Codex, Gemini CLI or OpenCode in the sandbox. NAME is claude, codex, gemini, opencode or one of yours.

The agent's own prompts are off, and sandbox's approvals do not see its calls: the container and the profile bound them.
Its API key stays on this machine. Review and take its changes with "sandbox diff" and "sandbox apply". What follows --
goes to the agent.`,
		Example: `  sandbox agent claude
  sandbox agent codex -- exec "make the failing test pass"
  sandbox agent claude --resume latest -- --continue
  sandbox agent list`,
		Args: func(cmd *cobra.Command, args []string) error {
			args, _ = splitAtDash(cmd, args)
			switch {
			case len(args) == 0 || args[0] == "":
				return fmt.Errorf("name an agent: %s", strings.Join(agents.Names(), ", "))
			// Claude Code and Gemini CLI take their task with -p, which is --publish here.
			case len(args) > 1 || slices.ContainsFunc(a.config.Publish, hasLetters):
				return fmt.Errorf("the agent's own arguments go after --, as in `sandbox agent %s -- ARG`", args[0])
			}
			return nil
		},
		ValidArgsFunction: completeAgent,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Session = a.config.Config
			opts.Session.Agent = args[0]
			opts.Argv = args[1:]
			return shell.RunAgent(cmd.Context(), opts)
		},
	}
	cmd.SetFlagErrorFunc(func(failed *cobra.Command, err error) error {
		if failed == cmd {
			err = fmt.Errorf("%w; the agent's own flags go after --", err)
		}
		return usageError(failed, err)
	})
	a.sessionFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&a.config.SignIn, "sign-in", false, "use no API key, and allow the hosts for signing in to a subscription inside")
	flags.BoolVarP(&opts.NoTerminal, "no-tty", "T", false, "use pipes even at a terminal")
	flags.BoolVarP(&opts.Quiet, "quiet", "q", false, "leave out the first lines, notes and the summary of changes")
	cmd.AddCommand(a.agentListCommand(), a.agentShowCommand(), a.agentRemoveCommand())
	return cmd
}

func (a *app) agentListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the agents, their keys, and which are installed",
		Example: `  sandbox agent list
  sandbox agent list --json`,
		RunE: func(*cobra.Command, []string) error { return agents.List(a.stdout, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) agentShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Print an agent's file, to read or to start your own from",
		Example:           "  mkdir -p ~/.config/sandbox/agents\n  sandbox agent show claude > ~/.config/sandbox/agents/claude.yaml",
		Args:              oneAgent,
		ValidArgsFunction: completeAgent,
		RunE:              func(_ *cobra.Command, args []string) error { return agents.Show(a.stdout, args[0]) },
	}
}

func (a *app) agentRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Delete an agent's installs; its next run installs it again",
		Example:           `  sandbox agent remove codex`,
		Args:              oneAgent,
		ValidArgsFunction: completeAgent,
		RunE:              func(_ *cobra.Command, args []string) error { return agents.Remove(a.stdout, args[0]) },
	}
}

// hasLetters tells a task from a port.
func hasLetters(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

func oneAgent(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one agent; `sandbox agent list` shows them")
	}
	return nil
}

func completeAgent(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return agents.Names(), cobra.ShellCompDirectiveNoFileComp
}
