package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/sandbox"
)

// findPending opens the session with this id. If id is empty, it takes the folder's latest that is wanted.
func (a *app) findPending(cmd *cobra.Command, id string, wants ...sandbox.Want) (*sandbox.Review, error) {
	folder, err := policy.NameFolder(a.config.Workspace)
	if err != nil {
		return nil, err
	}
	s, err := sandbox.FindReview(cmd.Context(), session.In(folder.Dirs.State), id, folder.Path, wants...)
	if err == nil && id == "" {
		review.WriteOthers(a.stderr, s)
	}
	return s, err
}

// withArchive is the RunE of a command about stored sessions.
func (a *app) withArchive(run func(ctx context.Context, archive *logs.Archive, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		archive, err := logs.Open(a.config.Workspace, a.stdout, a.stderr)
		if err != nil {
			return err
		}
		return run(cmd.Context(), archive, args)
	}
}

// keepIDInHint makes the commands that err suggests name the session, if the user has named one.
func keepIDInHint(err error, id string) error {
	if id == "" {
		return err
	}
	return session.NameInHint(err, id)
}
