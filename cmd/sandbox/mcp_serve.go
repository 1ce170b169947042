package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/mcp"
)

// lastServed is the value of a --resume that has none. No session can have it as its name.
const lastServed = "(last)"

func (a *app) mcpServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [--resume [ID]] [flags]",
		Short: "Offer the sandboxed tools to another agent, over stdio",
		Long: `Offer the sandboxed tools to another agent, over stdio. It needs no model key.

Turn the client's own tools off: they act on this machine, outside the sandbox. For Claude Code that is --tools "", for
Gemini CLI tools.core, for Codex features.shell_tool and sandbox_mode, and for OpenCode permission; docs/mcp.md has each.

With --resume and no id, it continues the session that it last served in this folder, or begins one, so the work
outlasts a restart of the client.

The client's own confirmation stands for ours. The profile and your exclusions still hold, and a refusal names the
"sandbox allow" that grants the host. Review and take the changes with "sandbox diff" and "sandbox apply".`,
		Example: `  claude mcp add --scope user sandbox -- sandbox mcp serve --resume
  claude --tools "" --setting-sources user`,
		Args: func(_ *cobra.Command, args []string) error {
			bareResume := a.config.Resume == lastServed
			beginsNew := a.config.Name != "" || a.config.Fresh || a.config.From != ""
			switch {
			case len(args) > 1, len(args) == 1 && !bareResume:
				return fmt.Errorf("unexpected argument %q", args[len(args)-1])
			case len(args) == 1 && args[0] == "":
				return errors.New("the session's id is empty")
			case len(args) == 0 && bareResume && beginsNew:
				return errors.New("--name, --fresh and --from each begin a new session, so none goes with a --resume that has no id")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// Since the flag can stand alone, the id of `--resume ID` arrives as an argument.
			if a.config.Resume == lastServed {
				a.config.Resume = optionalArg(args)
				a.config.ContinueLast = len(args) == 0
			}
			return mcp.Run(cmd.Context(), mcp.Options{
				Session: a.config, Version: programVersion(), Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr,
			})
		},
	}
	a.sessionFlags(cmd)
	resume := cmd.Flags().Lookup("resume")
	resume.NoOptDefVal = lastServed
	resume.Usage = "continue the session with this `id`, or latest; alone, the last that was served in this folder"
	return cmd
}
