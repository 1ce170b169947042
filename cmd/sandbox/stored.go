package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/config"
	"github.com/sandbox/sandbox/internal/pending"
	"github.com/sandbox/sandbox/internal/recall"
	"github.com/sandbox/sandbox/internal/session"
)

// findPending opens the session that ids names, if it is not empty, and else the folder's latest that is wanted.
func (a *app) findPending(cmd *cobra.Command, ids []string, wants ...pending.Want) (*pending.Session, error) {
	folder, err := config.NameFolder(a.flags.Workspace)
	if err != nil {
		return nil, err
	}
	s, err := pending.Find(cmd.Context(), session.In(folder.Dirs.State), optionalID(ids), folder.Path, wants...)
	if err == nil && len(ids) == 0 {
		s.WriteOthers(a.stderr)
	}
	return s, err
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
