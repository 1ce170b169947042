package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/running"
)

// withRunning is the RunE of a command about sessions that other processes hold.
func (a *app) withRunning(run func(ctx context.Context, s *running.Sessions, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		sessions, err := running.Open(a.config.Workspace, a.stdout, a.stderr)
		if err != nil {
			return err
		}
		return run(cmd.Context(), sessions, args)
	}
}

func (a *app) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [ID]",
		Short: "Follow a session in the background, and answer its questions",
		Long: `Follow a session in the background, and answer its questions. Ctrl-C leaves it running.
Without an ID it takes this folder's running session, or else its latest. If the session ends, the exit code is its own.`,
		Example: `  sandbox attach
  sandbox attach retry`,
		Args: oneID,
		RunE: a.withRunning(func(ctx context.Context, s *running.Sessions, args []string) error {
			return s.Attach(ctx, optionalArg(args))
		}),
	}
}

func (a *app) allowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "allow HOST [ID]",
		Short: "Let a running session connect to a host",
		Long: `Let a running session connect to a host until it ends. HOST is written as for --allow-host.
Without an ID it takes this folder's running session.`,
		Example: `  sandbox allow api.example.com
  sandbox allow @downloads retry`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := argsBetween(1, 2)(cmd, args); err != nil {
				return err
			}
			return oneID(cmd, args[1:])
		},
		RunE: a.withRunning(func(ctx context.Context, s *running.Sessions, args []string) error {
			return s.Allow(ctx, args[0], optionalArg(args[1:]))
		}),
	}
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop [ID...]",
		Short: "End running sessions, and keep their changes",
		Long: `End running sessions, and wait until they have. Their commands are killed, their changes are kept, and --resume continues them.
Without an ID it takes this folder's running session.`,
		Example: `  sandbox stop retry
  sandbox stop 3fa2 91c0`,
		Args: manyIDs,
		RunE: a.withRunning(func(ctx context.Context, s *running.Sessions, args []string) error {
			return s.Stop(ctx, optionalIDs(args))
		}),
	}
}

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait [ID...]",
		Short: "Wait for sessions to end, and exit with their code",
		Long: `Wait for sessions to end. The exit code is the session's; of several, the first that is not 0.
Without an ID it takes this folder's running session, or else its latest.`,
		Example: "  sandbox wait retry && sandbox diff retry",
		Args:    manyIDs,
		RunE: a.withRunning(func(ctx context.Context, s *running.Sessions, args []string) error {
			return s.Wait(ctx, optionalIDs(args))
		}),
	}
}
