package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
)

func (a *app) logsCommand() *cobra.Command {
	var (
		opts         logs.LogOptions
		page, replay string
	)
	cmd := &cobra.Command{
		Use:   "logs [ID]",
		Short: "Print a session's timeline",
		Long: `Print a session's timeline: what was said, each call with its result and its approval, and each connection.
What services print is shown only with --kind service, and the programs that were started only with --kind process.`,
		Example: `  sandbox logs -f
  sandbox logs 3fa2 --kind network,approval --since 10m
  sandbox logs --html review.html`,
		Args: oneID,
	}
	cmd.RunE = a.withArchive(func(ctx context.Context, archive *logs.Archive, args []string) error {
		writesFile := page != "" || replay != ""
		switch {
		case page != "" && replay != "", writesFile && (opts.Follow || opts.JSON):
			return usageError(cmd, errors.New("--html and --replay each write a file, and go with neither each other, --follow nor --json"))
		case page != "":
			return archive.Page(ctx, optionalArg(args), page, opts.Filter)
		case replay != "":
			return archive.Replay(optionalArg(args), replay)
		default:
			return archive.Logs(ctx, optionalArg(args), opts)
		}
	})
	flags := cmd.Flags()
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "keep printing until the session ends")
	flags.BoolVar(&opts.JSON, "json", false, "print a line of JSON for each record")
	flags.Var(&opts.Kinds, "kind", "only these: "+logs.KindNames())
	flags.Var(&opts.Since, "since", "only records newer than this, such as 10m or 2d")
	flags.StringVar(&page, "html", "", "write the session as one self-contained page to this `file`")
	flags.StringVar(&replay, "replay", "", "write the model's turns to this `file`, for --model replay:FILE")
	return cmd
}
