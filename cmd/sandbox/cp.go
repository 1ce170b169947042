package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/workspace"
)

func (a *app) cpCommand() *cobra.Command {
	var opts workspace.ApplyOptions
	var id, source, dest string
	cmd := &cobra.Command{
		Use:   "cp ID:PATH DEST",
		Short: "Copy a file or folder out of a session",
		Long: `Copy a file or folder out of a session's workspace, such as build output or a report. Ignored files come too.
PATH is relative to the workspace. If DEST is a folder, the copy goes into it. Nothing is overwritten.`,
		Example: `  sandbox cp latest:dist ~/site
  sandbox cp 3fa2:coverage/index.html .`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 2 {
				id, source, _ = strings.Cut(args[0], ":")
				dest = args[1]
			}
			if id == "" || source == "" || dest == "" {
				return errors.New("give a session, a path in it and a destination, as in `sandbox cp latest:dist out`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.findPending(cmd, id)
			if err != nil {
				return err
			}
			defer s.Changes.Close()
			opts.Confirm = review.Confirm(cmd.Context(), console.New())
			return review.Copy(cmd.Context(), a.stdout, a.stderr, s, source, dest, opts)
		},
	}
	cmd.Flags().BoolVar(&opts.AllowRisky, "allow-risky", false, "copy files that your machine would run by itself, without asking")
	return cmd
}
