package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/control"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox"
)

// join runs the command in the container of the session that --resume names, if that one is running.
func join(ctx context.Context, opts Options) (joined bool, err error) {
	meta, err := sandbox.FindResumed(opts.Session)
	if err != nil || meta.Status != session.Running {
		return false, err
	}
	folder, err := policy.NameFolder(opts.Session.Workspace)
	if err != nil {
		return false, err
	}
	client, err := control.Dial(ctx, session.In(folder.Dirs.State), meta)
	if errors.Is(err, control.ErrNotRunning) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer client.Close()
	if opts.Session.Workspace != "" && folder.Path != meta.Workspace && folder.Path != meta.URL {
		return false, fault.New(fault.Usage, fmt.Errorf("session %s works on %s, not on %s", meta.Ref(), meta.Source(), folder.Path),
			"Leave --workspace out when you resume.")
	}
	if len(opts.ContainerFlags) > 0 {
		return false, fault.New(fault.Usage,
			fmt.Errorf("session %s is running, so it is joined as it is, and %s cannot apply", meta.Ref(), strings.Join(opts.ContainerFlags, " and ")),
			fmt.Sprintf("Leave that out, or end the session first with `sandbox stop %[1]s`. `sandbox allow HOST %[1]s` allows a host.", meta.Ref()))
	}
	user := newStreams(opts)
	style := termtext.StyleFor(opts.Stderr)
	if !opts.Quiet {
		fmt.Fprintln(user.messages, style.Dim(termtext.Line(fmt.Sprintf("sandbox: profile %s, joined session %s", meta.Profile.Name, meta.Ref()))))
	}
	client.Events = user.eventSink()
	return true, runAttached(ctx, client, user, command(opts.Argv))
}
