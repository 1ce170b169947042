package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/recall"
)

func (a *app) recordCommands() []*cobra.Command {
	return []*cobra.Command{a.lsCommand(), a.logsCommand(), a.inspectCommand(), a.rmCommand(), a.pruneCommand()}
}

// withArchive is the RunE of a command about stored sessions.
func (a *app) withArchive(run func(ctx context.Context, archive *recall.Archive, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		archive, err := recall.Open(a.flags.Workspace, a.stdout, a.stderr)
		if err != nil {
			return err
		}
		return run(cmd.Context(), archive, args)
	}
}

// optionalID returns the one argument, or "" for the folder's latest session.
func optionalID(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
