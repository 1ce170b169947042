package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
)

func (a *app) inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [ID]",
		Short: "Show what a session ran under, and what it ran, reached and changed",
		Example: `  sandbox inspect
  sandbox inspect 3fa2 --json`,
		Args: oneID,
		RunE: a.withArchive(func(ctx context.Context, archive *logs.Archive, args []string) error {
			return archive.Inspect(ctx, optionalArg(args), asJSON)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}
