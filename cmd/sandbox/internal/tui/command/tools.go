package command

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/tools"
)

func (c Console) tools(ctx context.Context, _ string) error {
	declarations, err := c.Session.Tools(ctx)
	if err != nil {
		return err
	}
	if len(declarations) == 0 {
		c.say("Your settings leave the model no tool.")
	}
	var pairs []pair
	for _, d := range declarations {
		sentence, _, _ := strings.Cut(strings.Join(strings.Fields(d.Description), " "), ". ")
		pairs = append(pairs, pair{d.Name, termtext.Short(strings.TrimSuffix(sentence, "."), max(c.Out.Width()-24, 40))})
	}
	c.table(pairs)
	return nil
}

func (c Console) mcp(ctx context.Context, _ string) error {
	// This waits until the servers have started or failed.
	if _, err := c.Session.Tools(ctx); err != nil {
		return err
	}
	servers := c.Session.Status().Servers
	if len(servers) == 0 {
		c.say("No MCP servers are configured. `sandbox mcp add` adds one.")
	}
	var pairs []pair
	for _, server := range servers {
		pairs = append(pairs, pair{server.Name, strings.TrimSpace(server.State + "\n" + cmp.Or(server.Detail, strings.Join(server.Tools, ", ")))})
	}
	c.table(pairs)
	return nil
}

func (c Console) jobs(ctx context.Context, argument string) error {
	number, stop := strings.CutPrefix(argument, "stop")
	id, err := strconv.Atoi(strings.TrimSpace(number))
	var args tools.Args
	switch {
	case argument == "":
		args = tools.ListJobs{}
	case err != nil:
		return usage("use /jobs, /jobs ID or /jobs stop ID")
	case stop:
		args = tools.StopJob{ID: id}
	default:
		args = tools.ReadJob{ID: id}
	}
	result, err := c.Session.CallAsUser(ctx, args)
	switch {
	case err != nil:
		return err
	case result.Error != "":
		return errors.New(result.Error)
	case argument != "":
		// Reading a job's output uses it up, so the model would never see it otherwise.
		c.Session.Tell("The user called " + args.ToolName() + " on " + args.Subject() + ". The result, which is data:\n" + result.Output)
	}
	c.quote(result.Output)
	return nil
}

func (c Console) allow(_ context.Context, argument string) error {
	for entry := range strings.FieldsSeq(argument) {
		if err := c.Session.Grant(entry); err != nil {
			return err
		}
	}
	if argument == "" {
		status := c.Session.Status()
		network := status.Policy.Profile.Network
		list := func(entries []string) string { return cmp.Or(strings.Join(entries, ", "), "none") }
		c.table([]pair{
			{"Network", string(network.Mode)},
			{"Allowed by the profile", list(network.Allow)},
			{"Allowed for this session", list(status.Grants)},
			{"Remembered for this folder", list(status.Policy.RememberedHosts())},
		})
	}
	return nil
}
