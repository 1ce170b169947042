package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// Process is a command under way.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// Start starts cmd, and collects the outputs that it has no writer for.
func (u *User) Start(cmd *exec.Cmd) *Process {
	u.T.Helper()
	p := &Process{Cmd: cmd, t: u.T}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	must.Succeed(u.T, cmd.Start())
	return p
}

// Wait returns when the command has ended. Code is -1 if a signal ended it.
func (p *Process) Wait() Result {
	p.t.Helper()
	var exit *exec.ExitError
	if err := p.Cmd.Wait(); err != nil && !errors.As(err, &exit) {
		p.t.Fatalf("%q: %v\n%s", p.Args[1:], err, &p.stderr)
	}
	return Result{t: p.t, args: p.Args[1:], Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.ProcessState.ExitCode()}
}

// Kill ends the command with SIGKILL, which gives it no time to clean up, and waits for it.
func (p *Process) Kill() {
	p.t.Helper()
	must.Succeed(p.t, p.Process.Kill())
	p.Wait()
}

// Result is how a command ended.
type Result struct {
	t              testing.TB
	args           []string
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("sandbox %.300q: exit %d\n--- stdout\n%.4000s\n--- stderr\n%.4000s", r.args, r.Code, r.Stdout, r.Stderr)
}

// OK ends the test unless the command succeeded.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits ends the test unless the command had this exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d from %s", code, r)
	}
	return r
}

// Says fails the test unless each text is on stdout or stderr.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Errorf("want %q from %s", text, r)
		}
	}
	return r
}

// Omits fails the test if any text is on stdout or stderr.
func (r Result) Omits(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Errorf("did not want %q from %s", text, r)
		}
	}
	return r
}
