package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/runner"
)

// sessionFlags adds the flags that say what a session's sandbox is like.
func (a *app) sessionFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Profile, "profile", "", "the trust profile's `name` or file (also SANDBOX_PROFILE)")
	a.containerFlags(cmd)
	flags.StringArrayVar(&a.config.AllowHosts, "allow-host", nil, "allow connections to `HOST[:PORT]`, *.DOMAIN, @downloads (registries, to fetch only) or @packages")
	flags.StringArrayVar(&a.config.Credentials, "credential", nil, "let requests to a host use a variable that the container never sees: `ENV@HOST`")
	flags.StringArrayVarP(&a.config.Publish, "publish", "p", nil, "reach a server in the sandbox from this machine's loopback: `[HOSTPORT:]PORT`")
	flags.StringArrayVar(&a.config.Forward, "forward", nil, "lead the sandbox's localhost:`PORT` to that port of this machine's loopback")
	flags.StringArrayVarP(&a.config.Env, "env", "e", nil, "pass a variable in: `NAME[=VALUE]`")
	flags.StringArrayVar(&a.config.Mounts, "mount", nil, "bring a path in, read-only by default: `SRC[:DST][:ro|rw]`")
	flags.BoolVar(&a.config.AllowBroadMount, "allow-broad-mount", false, "accept a workspace or mount that holds your home folder or sandbox's own files")
	flags.StringVar(&a.config.Resume, "resume", "", "continue the session with this `id`, or latest")
	flags.StringVar(&a.config.Name, "name", "", "give the session a `name`, which stands wherever its id does")
	flags.BoolVar(&a.config.Setup, "setup", false, "prepare this folder's environment first, if it is missing or out of date")
	flags.StringVar(&a.config.From, "from", "", "start from the home folder and ignored files of the session with this `id`, or latest")
	flags.BoolVar(&a.config.Fresh, "fresh", false, "start from no environment")
	flags.StringVar(&a.config.User, "user", "", "for root: run the commands inside as `UID[:GID]`")
	flags.BoolVar(&a.config.Save, "save", false, "remember this command's mounts, hosts, ports and image for this folder")
	flags.BoolVar(&a.config.NoSaved, "no-saved", false, "use nothing that is saved for this folder")
}

// containerFlags adds --image and --engine.
func (a *app) containerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.Image, "image", "", "an image `reference`, host or auto (also SANDBOX_IMAGE)")
	cmd.Flags().StringVar(&a.config.Engine, "engine", "", "the `engine`: docker, podman, containerd or kubernetes (also SANDBOX_ENGINE)")
	completeWith(cmd, "engine", engine.Docker, engine.Podman, engine.Containerd, engine.Kubernetes)
}

// modelFlags adds the flags of a session that has a model.
func (a *app) modelFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&a.config.Model, "model", "m", "", "a Gemini `model`, anthropic:NAME, openai:NAME or replay:FILE (also SANDBOX_MODEL)")
	flags.BoolVarP(&a.config.Yes, "yes", "y", false, "approve tool calls; never widens the network or the mounts, and never beats a deny rule")
	flags.IntVar(&a.config.MaxTurns, "max-turns", runner.DefaultMaxTurns, "stop a task after this `number` of the model's turns")
	flags.DurationVar(&a.config.Timeout, "timeout", 0, "stop a task after this `duration`, such as 10m")
}

// checkFlag adds --check.
func (a *app) checkFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.Check, "check", "", "the changes must pass this shell `command` on a clean copy, or nothing is applied")
}

// checkBounds refuses values of modelFlags that no task could meet.
func (a *app) checkBounds(cmd *cobra.Command) error {
	switch {
	case a.config.MaxTurns < 1:
		return usageError(cmd, errors.New("--max-turns must be at least 1"))
	case a.config.Timeout < 0:
		return usageError(cmd, errors.New("--timeout cannot be negative"))
	}
	return nil
}

// completeWith has a shell offer these values for a flag.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
}

// hideFlags keeps out of the help those of sessionFlags that make no sense for a command.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}
