package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// runInstall runs an agent's install commands in this session, and then the command that checks the result.
func (s *Session) runInstall(ctx context.Context, agent profiles.Agent) error {
	if _, err := s.Ready(ctx); err != nil {
		return err
	}
	st, _ := s.current()
	if err := s.checkNeeds(ctx, agent, st.image); err != nil {
		return err
	}
	if len(agent.Install) > 0 {
		fmt.Fprintln(s.cfg.Progress, termtext.Line(fmt.Sprintf("Installing %s for the image %s, in a sandbox of its own. This happens once.",
			agent.Description, st.image.Name)))
	}
	for _, line := range agent.Install {
		err := s.runInstallLine(ctx, line)
		if errors.As(err, new(lineFailed)) {
			return fault.New(fault.Startup, fmt.Errorf("%s could not be installed: %w", agent.Description, err), s.installHint(agent))
		}
		if err != nil {
			return err
		}
	}
	if agent.Check == "" {
		return nil
	}
	err := s.runInstallLine(ctx, agent.Check)
	if errors.As(err, new(lineFailed)) {
		return fault.New(fault.Startup, fmt.Errorf("%s does not run on the image %s: %w", agent.Description, st.image.Name, err),
			"Its output above may name what is missing or too old. "+otherImageHint)
	}
	return err
}

const otherImageHint = "--image node:22 has what the built-in agents need."

// checkNeeds names the programs that the agent needs and the image lacks.
func (s *Session) checkNeeds(ctx context.Context, agent profiles.Agent, image images.Image) error {
	for _, name := range agent.Needs {
		code, err := s.RunQuietly(ctx, wire.Command{Argv: []string{"sh", "-c", `command -v "$0"`, name}, Stdout: io.Discard})
		if err != nil {
			return err
		}
		if code == 0 {
			continue
		}
		hint := image.Hint(name + ": not found")
		if hint == "" {
			hint = whereToInstall(image) + " " + otherImageHint
		}
		return fault.New(fault.Startup, fmt.Errorf("%s needs %s, which the image %s lacks", agent.Description, name, image.Name), hint)
	}
	return nil
}

// lineFailed is a line for the shell that did not exit with 0.
type lineFailed struct {
	line string
	code int
}

func (e lineFailed) Error() string { return fmt.Sprintf("`%s` exited with status %d", e.line, e.code) }

func (s *Session) runInstallLine(ctx context.Context, line string) error {
	code, _, err := s.execWithProgress(ctx, line, shellCommand(line))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && code != 0:
		return lineFailed{line, code}
	}
	return err
}

func (s *Session) installHint(agent profiles.Agent) string {
	hints := []string{
		"Nothing was kept, so the next run tries again.",
		cmp.Or(s.refusalHint(), "Check the network, and that your package mirror has this version."),
	}
	if agent.File != "" {
		hints = append(hints, "Its commands are in "+agent.File+".")
	}
	return strings.Join(hints, " ")
}
