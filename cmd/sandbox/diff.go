package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/sandbox"
)

func (a *app) diffCommand() *cobra.Command {
	var stat, asJSON bool
	cmd := &cobra.Command{
		Use:   "diff [ID]",
		Short: "Show a session's pending changes",
		Long: `Show a session's pending changes, risky files first. Into a pipe or a file this is a patch that git apply accepts.
Without an ID it takes this folder's latest session that has some.`,
		Example: `  sandbox diff
  sandbox diff 3fa2 --stat
  sandbox diff > task.patch`,
		Args: func(cmd *cobra.Command, args []string) error {
			if stat && asJSON {
				return errors.New("--stat does not go with --json")
			}
			return oneID(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.findPending(cmd, optionalArg(args), sandbox.HasFiles, sandbox.HasAnything)
			if err != nil {
				return err
			}
			if asJSON {
				return review.WriteJSON(a.stdout, s)
			}
			defer review.WriteNotes(a.stderr, s)
			if stat {
				return review.WriteStat(a.stdout, s)
			}
			review.WriteRisks(a.stderr, s)
			// The changes count as shown before they are written, since a reader may leave the pager before the end.
			return errors.Join(s.Files.MarkShown(cmd.Context(), s.Changes), review.WritePatch(a.stdout, s))
		},
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files, with the lines added and removed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the files as JSON")
	return cmd
}
