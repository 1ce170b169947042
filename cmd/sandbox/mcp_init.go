package main

import "github.com/spf13/cobra"

func (a *app) mcpInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a settings.json with an empty list of MCP servers",
		Example: `  sandbox mcp init
  sandbox mcp init --scope project`,
	}
	settings := a.mcpScopeFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return settings().Init() }
	return cmd
}
