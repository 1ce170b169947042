package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/mcp"
)

func (a *app) mcpAddCommand() *cobra.Command {
	var request mcp.Request
	cmd := &cobra.Command{
		Use:   "add NAME {--command CMD [--args A]... | CMD_OR_URL [ARG...]}",
		Short: "Add an MCP server to the settings",
		Long: `Add an MCP server to the settings. A command runs in the container; a URL is reached through the gateway.

In your own scope, a relative command or script is stored as an absolute path and mounted read-only. Put -- before a
command whose arguments could be taken for the flags below.`,
		Example: `  sandbox mcp add demo --command ./server.sh --args=--mode=demo
  sandbox mcp add memory npx -y @modelcontextprotocol/server-memory
  sandbox mcp add -t http -H 'Authorization: Bearer ${TOKEN}' docs https://mcp.example.com/mcp`,
		Args: cobra.ArbitraryArgs,
		// A flag that is not ours is the server's, once its command has been given.
		DisableFlagParsing: true,
	}
	settings := a.mcpScopeFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&request.Target, "command", "", "the server's `program`")
	flags.StringArrayVar(&request.Args, "args", nil, "one `argument` for it")
	flags.StringVar(&request.Cwd, "cwd", "", "the `folder` in the container that it starts in (default: the workspace)")
	flags.StringArrayVarP(&request.Env, "env", "e", nil, "a variable for it, which the whole container can read: `NAME[=VALUE]`")
	flags.StringVarP(&request.Transport, "transport", "t", "", "the `kind`: stdio, http or sse (default: stdio for a command; http, then sse, for a URL)")
	flags.StringArrayVarP(&request.Headers, "header", "H", nil, "a header for a URL, which stays on this machine: `\"NAME: VALUE\"`")
	flags.Int64Var(&request.Timeout, "timeout", 0, "the `milliseconds` that its start and each call may take")
	flags.BoolVar(&request.Trust, "trust", false, "call its tools without a question")
	flags.StringSliceVar(&request.IncludeTools, "include-tools", nil, "offer only these `tools`")
	flags.StringSliceVar(&request.ExcludeTools, "exclude-tools", nil, "never offer these `tools`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words, err := mcp.ParseWords(flags, args)
		if help, _ := flags.GetBool("help"); help {
			return cmd.Help()
		}
		if err == nil && len(words) == 0 {
			err = errors.New("give the server's name, and its command or URL")
		}
		if err != nil {
			return usageError(cmd, err)
		}
		request.Name, words = words[0], words[1:]
		if request.Target == "" && len(words) > 0 {
			request.Target, words = words[0], words[1:]
		}
		if request.Target == "" {
			return usageError(cmd, fmt.Errorf("give the command or URL of %s", request.Name))
		}
		request.Args = append(request.Args, words...)
		return settings().Add(request)
	}
	return cmd
}
