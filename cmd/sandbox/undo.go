package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/sandbox"
)

func (a *app) undoCommand() *cobra.Command {
	var opts sandbox.UndoOptions
	cmd := &cobra.Command{
		Use:   "undo [ID] [-- PATH...]",
		Short: "Take back an apply, or what a live session did to the folder",
		Long: `Take back a session's last apply, or what it did to the folder under a live profile.
Without an ID it takes the session that changed this folder last.

If you have changed one of the files since, it is named and nothing is written.
What is replaced is kept: applied files become pending changes again, and others go to a folder that is named.`,
		Example: "  sandbox undo\n  sandbox undo 3fa2 -- src/main.go",
		Args:    idAndPaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, paths := splitAtDash(cmd, args)
			id := optionalArg(ids)
			opts.Paths = paths
			return keepIDInHint(a.undo(cmd.Context(), id, opts), id)
		},
	}
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "overwrite files that you have changed since; they are kept too")
	return cmd
}

func (a *app) undo(ctx context.Context, id string, opts sandbox.UndoOptions) error {
	folder, err := policy.NameFolder(a.config.Workspace)
	if err != nil {
		return err
	}
	s, err := sandbox.FindUndo(ctx, session.In(folder.Dirs.State), id, folder.Path)
	if err != nil {
		return err
	}
	return review.Undo(ctx, a.stdout, s, opts)
}
