package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/config"
	"github.com/sandbox/sandbox/internal/pending"
	"github.com/sandbox/sandbox/internal/session"
)

func (a *app) changeCommands() []*cobra.Command {
	return []*cobra.Command{a.diffCommand(), a.applyCommand(), a.discardCommand()}
}

// findPending opens the session that ids names, if it is not empty, and else the folder's latest that is wanted.
func (a *app) findPending(cmd *cobra.Command, ids []string, wants ...pending.Want) (*pending.Session, error) {
	folder, err := config.NameFolder(a.flags.Workspace)
	if err != nil {
		return nil, err
	}
	ref := ""
	if len(ids) > 0 {
		ref = ids[0]
	}
	return pending.Find(cmd.Context(), session.In(folder.Dirs.State), ref, folder.Path, wants...)
}
