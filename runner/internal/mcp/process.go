package mcp

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/wire"
)

// A process that is to end gets the end of its input, then SIGTERM, and is then killed.
const (
	afterInput  = 250 * time.Millisecond
	afterSignal = time.Second
)

// startProcess runs the server's command in the container, for as long as conn lasts.
func (s *server) startProcess(conn *connection) (sdk.Transport, error) {
	if _, err := s.sandbox.Ready(conn.ctx); err != nil {
		return nil, fmt.Errorf("the container did not start: %w", err)
	}
	env, err := s.environment()
	if err != nil {
		return nil, err
	}
	conn.output = &output{reporter: s.reporter}
	pipes, signals := newPipes(conn), make(chan syscall.Signal, 1)
	conn.leave = func() {
		pipes.stdin.end()
		if !endsWithin(conn, afterInput) {
			signals <- syscall.SIGTERM
			endsWithin(conn, afterSignal)
		}
	}
	conn.work.Go(func() {
		code, err := s.sandbox.RunProgram(conn.ctx, wire.Command{
			Argv: append([]string{s.entry.Command}, s.entry.Args...), Dir: s.entry.Cwd, Env: env,
			Stdin: pipes.stdin, Stdout: pipes.stdout, Stderr: conn.output, Signals: signals,
		})
		pipes.stdout.flush()
		if err == nil {
			err = s.exited(code, conn.output.quote())
		}
		conn.drop(err)
	})
	return pipes, nil
}

func endsWithin(conn *connection, limit time.Duration) bool {
	select {
	case <-conn.ctx.Done():
		return true
	case <-time.After(limit):
		return false
	}
}

// exited explains the status with which a server's process has ended.
func (s *server) exited(code int, stderr string) error {
	// These are a shell's statuses: one for a missing program, and killed plus the number of a fatal signal.
	const notFound, killed = 127, 128
	switch {
	case code == notFound && strings.Contains(stderr, s.entry.Command+": command not found"):
		return fmt.Errorf("its command %s is not in the image %s. Mount it with --mount or a profile's mounts, "+
			"install it with .sandbox/Dockerfile, or choose another image with --image", s.entry.Written.Command, s.sandbox.Status().Image)
	case code == notFound:
		return errors.New("it exited with status 127, so a program that it needs is not in the image. Mount that with --mount, " +
			"or install it with .sandbox/Dockerfile")
	case code > killed:
		return fmt.Errorf("it ended with status %d (%s)", code, syscall.Signal(code-killed))
	}
	return fmt.Errorf("it exited with status %d", code)
}

// environment returns the server's own variables, with a placeholder for each brokered credential.
func (s *server) environment() ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.entry.Env)) {
		env = append(env, name+"="+s.entry.Env[name])
	}
	placeholders := s.sandbox.Status().Env
	for name, credential := range s.entry.Brokered {
		i := slices.IndexFunc(placeholders, func(variable string) bool { return strings.HasPrefix(variable, credential+"=") })
		if i < 0 {
			return nil, fmt.Errorf("its env names the credential %s, which is not set or has no network to go to", credential)
		}
		env = append(env, name+strings.TrimPrefix(placeholders[i], credential))
	}
	return env, nil
}
