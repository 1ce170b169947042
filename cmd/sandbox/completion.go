package main

import (
	"github.com/spf13/cobra"
)

// completionCommand stands in for cobra's own, which answers an unknown shell with its help and the exit code 0.
func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the completion script for a shell",
		Example: `  source <(sandbox completion bash)
  sandbox completion zsh > "${fpath[1]}/_sandbox"
  sandbox completion fish > ~/.config/fish/completions/sandbox.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(argsBetween(1, 1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			default:
				return cmd.Root().GenFishCompletion(a.stdout, true)
			}
		},
	}
}
