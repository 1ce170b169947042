package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/profiles"
)

// commandTimeout leaves time to unlock a password manager.
const commandTimeout = 2 * time.Minute

// RunCommand returns the value that a credential's command prints. It runs in an empty folder, so that no
// repository's files configure it. Its errors quote none of its output, which may hold the value.
func RunCommand(ctx context.Context, c profiles.Credential) (string, error) {
	value, err := output(ctx, c.Command)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fault.New(fault.Startup, fmt.Errorf("credential %s: the command %q failed: %w", c.Env, c.Command[0], err),
			"Run the profile's command yourself to see why. It must print the value on one line, without asking for input.")
	}
	return value, nil
}

func output(ctx context.Context, argv []string) (string, error) {
	empty, err := os.MkdirTemp("", "sandbox-credential-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(empty)
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()

	// One byte more than fits, with a line's end, so that a value that is too long is refused and not cut.
	out := bounded.Head{Limit: maxValue + len("\r\n") + 1}
	cmd := program.Command(ctx, argv[0], argv[1:]...)
	cmd.Dir = empty
	cmd.Stdout = &out
	cmd.WaitDelay = time.Second
	cmd.Env = append(cmd.Env, "PWD="+empty)
	err = cmd.Run()
	value := strings.TrimSpace(out.String())
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("it did not end within %s", commandTimeout)
	// Run also fails if a helper that the command left running keeps its output open.
	case err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()):
		return "", err
	case value == "":
		return "", errors.New("it printed nothing")
	}
	return value, nil
}
