package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Set up MCP servers, which run in the container, or be one for another agent",
		Example: `  sandbox mcp add memory npx -y @modelcontextprotocol/server-memory
  sandbox mcp list
  claude mcp add --scope user sandbox -- sandbox mcp serve --resume`,
	}
	cmd.AddCommand(a.mcpInitCommand(), a.mcpAddCommand(), a.mcpListCommand(), a.mcpRemoveCommand(), a.mcpServeCommand())
	return cmd
}

// mcpScopeFlag adds --scope, and returns a function that gives the settings which it chose.
func (a *app) mcpScopeFlag(cmd *cobra.Command) func() mcp.Settings {
	scope := cmd.Flags().StringP("scope", "s", "user", "the `scope` of the settings to edit: user or project")
	completeWith(cmd, "scope", "user", "project")
	return func() mcp.Settings {
		return mcp.Settings{Workspace: a.config.Workspace, Scope: *scope, Stdout: a.stdout, Stderr: a.stderr}
	}
}
