package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

func (a *app) applyCommand() *cobra.Command {
	var opts workspace.ApplyOptions
	var branch string
	cmd := &cobra.Command{
		Use:   "apply [ID] [-- PATH...]",
		Short: "Bring a session's pending changes into the folder",
		Long: `Bring a session's pending changes into the folder, or only those beneath some paths.
If you have changed one of the files meanwhile, it is named and nothing is written; --merge joins your edits with the session's.
A path may also name an ignored file or folder.`,
		Example: `  sandbox apply
  sandbox apply 3fa2 -- src/main.go
  sandbox apply --merge --check "npm test"
  sandbox apply --branch fix-parser`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := idAndPaths(cmd, args); err != nil {
				return err
			}
			_, paths := splitAtDash(cmd, args)
			switch {
			case branch != "" && len(paths) > 0:
				return errors.New("--branch brings whole commits, and does not go with paths")
			case branch != "" && a.config.Check != "":
				return errors.New("--check tries the pending files, and does not go with --branch, whose commits can hold others")
			case a.config.User != "" && a.config.Check == "":
				return errors.New("--user says who runs the check, so it needs --check")
			case branch != "" && opts.Merge:
				return errors.New("--merge joins files, and does not go with --branch; name a new branch, and merge that with git")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, paths := splitAtDash(cmd, args)
			id := optionalArg(ids)
			opts.Paths = paths
			opts.Confirm = review.Confirm(cmd.Context(), console.New())
			if branch != "" {
				return keepIDInHint(a.applyBranch(cmd, id, branch, opts), id)
			}
			return keepIDInHint(a.applyFiles(cmd, id, opts), id)
		},
	}
	cmd.Flags().StringVar(&branch, "branch", "", "bring the session's commits instead, as the branch `name`; the current one is fast-forwarded")
	cmd.Flags().BoolVar(&opts.Merge, "merge", false, "merge files that you have changed too; those that conflict stay pending")
	cmd.Flags().BoolVar(&opts.AllowRisky, "allow-risky", false, "apply files that your machine would run by itself, without asking")
	a.checkFlag(cmd)
	cmd.Flags().StringVar(&a.config.User, "user", "", "for root: run the check as `UID[:GID]`")
	return cmd
}

func (a *app) applyBranch(cmd *cobra.Command, id, branch string, opts workspace.ApplyOptions) error {
	s, err := a.findPending(cmd, id, sandbox.HasCommits)
	if err != nil {
		return err
	}
	return review.ApplyBranch(cmd.Context(), a.stdout, s, branch, opts)
}

func (a *app) applyFiles(cmd *cobra.Command, id string, opts workspace.ApplyOptions) error {
	ctx := cmd.Context()
	s, err := a.findPending(cmd, id, sandbox.HasFiles, sandbox.HasAnything)
	mayBeAPath := id != "" && cmd.ArgsLenAtDash() < 0
	if err != nil && mayBeAPath {
		kind, hint := fault.Describe(err)
		return fault.New(kind, err, strings.TrimSpace(hint+" A path goes after --, as in `sandbox apply [ID] -- PATH`."))
	}
	if err != nil {
		return err
	}
	if id == "" {
		if err := s.CheckChosen(ctx); err != nil {
			return err
		}
	}
	if err := review.Check(ctx, a.stderr, s, a.config.Config, opts); err != nil {
		return err
	}
	if err := review.Apply(ctx, a.stdout, s, opts); err != nil {
		return err
	}
	review.WriteNotes(a.stderr, s)
	return nil
}
