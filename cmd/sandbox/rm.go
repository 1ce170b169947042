package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
)

func (a *app) rmCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rm ID...",
		Short: "Delete sessions",
		Long:  "Delete sessions. One that is running is never touched, and one that holds the only copy of changes, commits or your edits needs --force.",
		Example: `  sandbox rm 3fa2
  sandbox rm --force retry`,
		Args: argsBetween(1, math.MaxInt),
		RunE: a.withArchive(func(ctx context.Context, archive *logs.Archive, args []string) error {
			return archive.Remove(ctx, args, force)
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "delete work that was not applied")
	return cmd
}
