package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/mcp"
)

func (a *app) mcpListCommand() *cobra.Command {
	listing := mcp.Listing{Stdout: a.stdout, Stderr: a.stderr}
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the MCP servers of this folder",
		Example: `  sandbox mcp list`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listing.Session = a.config
			return listing.List(cmd.Context())
		},
	}
	a.sessionFlags(cmd)
	// A check is a new session that nobody connects to.
	hideFlags(cmd, "save", "resume", "publish")
	cmd.Flags().BoolVar(&listing.Check, "check", false, "start each server in a sandbox, and show its tools or why it failed")
	cmd.Flags().BoolVar(&listing.JSON, "json", false, "print an array of objects")
	return cmd
}
