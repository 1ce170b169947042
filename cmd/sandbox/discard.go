package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/sandbox"
)

func (a *app) discardCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "discard [ID...]",
		Short: "Throw away a session's pending changes and commits",
		Long: `Throw away a session's pending changes and commits. Its record stays, and exec no longer continues it.
Without an ID it takes this folder's latest session that has some.`,
		Example: `  sandbox discard
  sandbox discard 3fa2 91c0`,
		Args: manyIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			// One that cannot be discarded does not stop the others.
			var failures []error
			for _, id := range optionalIDs(args) {
				failures = append(failures, a.discard(cmd, id))
			}
			return errors.Join(failures...)
		},
	}
}

// discard discards one session: the folder's latest if id is empty.
func (a *app) discard(cmd *cobra.Command, id string) error {
	s, err := a.findPending(cmd, id, sandbox.HasFiles, sandbox.HasAnything)
	if err != nil {
		return err
	}
	if err := s.Discard(); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(a.stdout, review.Discarding(s)); err != nil {
		return err
	}
	archive, err := logs.Open(a.config.Workspace, a.stdout, a.stderr)
	if err != nil {
		return err
	}
	archive.RemoveVolumes(cmd.Context(), []session.Meta{s.Meta})
	return nil
}
