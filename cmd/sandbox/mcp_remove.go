package main

import "github.com/spf13/cobra"

func (a *app) mcpRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"rm"},
		Short:   "Remove an MCP server from the settings",
		Example: `  sandbox mcp remove memory
  sandbox mcp remove --scope project docs`,
		Args: argsBetween(1, 1),
	}
	settings := a.mcpScopeFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return settings().Remove(args[0]) }
	return cmd
}
