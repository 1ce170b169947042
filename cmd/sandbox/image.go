package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
)

func (a *app) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Build and list the images that sandboxes run",
		Example: `  sandbox image list
  sandbox image build`,
	}
	cmd.PersistentFlags().StringVar(&a.config.Engine, "engine", "", "the `engine`: docker, podman or containerd (default: the first that answers)")
	cmd.AddCommand(a.imageBuildCommand(), a.imageListCommand())
	return cmd
}

func (a *app) imageBuildCommand() *cobra.Command {
	var options images.BuildOptions
	var project bool
	cmd := &cobra.Command{
		Use:   "build",
		Short: "Build the standard image, or this project's own",
		Long: `Build the standard image: Debian with git, curl, build tools, Python and Node.
Once it is built, it is the default in place of the image host.

With --project, build .sandbox/Dockerfile or the image of devcontainer.json.
That runs the repository's commands outside the sandbox, with open network
access, so read the file first. Sessions in this folder then use the image.`,
		Example: `  sandbox image build --build-arg EXTRA_PACKAGES="golang ripgrep"
  sandbox image build --project`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if project && (options.Tag != "" || options.Base != "" || len(options.Args) > 0) {
				return usageError(cmd, errors.New("--tag, --base and --build-arg are for the standard image, and not for --project"))
			}
			return a.withImageEngine(cmd, func(e engine.Engine, resolved policy.Resolved) (err error) {
				var image images.Image
				if project {
					image, err = images.BuildProject(cmd.Context(), e, images.Request{Config: resolved, Progress: a.stderr}, options.HostNetwork)
				} else {
					image, err = images.BuildStandard(cmd.Context(), e, options, a.stderr)
				}
				if err != nil {
					return err
				}
				for _, notice := range image.Notices {
					fmt.Fprintln(a.stderr, termtext.Line(notice))
				}
				_, err = fmt.Fprintln(a.stdout, termtext.Line(image.Ref))
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Base, "base", "", "the Debian or Ubuntu `image` to start from")
	flags.StringArrayVar(&options.Args, "build-arg", nil, "a build argument, as `NAME[=VALUE]`; repeatable")
	flags.StringVarP(&options.Tag, "tag", "t", "", "give the image this `name`, and leave the default as it is")
	flags.BoolVar(&options.HostNetwork, "host-network", false, "run the build on the host's network")
	flags.BoolVar(&project, "project", false, "build this project's own image")
	return cmd
}

func (a *app) imageListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the images that --image can name",
		Example: `  sandbox image list
  sandbox image list --json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withImageEngine(cmd, func(e engine.Engine, _ policy.Resolved) error {
				return images.List(cmd.Context(), e, a.stdout, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// withImageEngine calls use with the engine that a session in this folder would get.
func (a *app) withImageEngine(cmd *cobra.Command, use func(engine.Engine, policy.Resolved) error) error {
	resolved, err := policy.Resolve(a.config.Flags())
	if err != nil {
		return err
	}
	e, err := connect.OpenOn(cmd.Context(), resolved.Engine, engine.Cluster(resolved.Profile.Kubernetes))
	if err != nil {
		return err
	}
	defer e.Close()
	return use(e, resolved)
}
