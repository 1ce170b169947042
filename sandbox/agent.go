package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox/internal/gateway"
)

// commitInterval is how often another agent's commits are saved, since nothing tells us when its calls end.
const commitInterval = 2 * time.Second

// agentSetup is an agent's file, filled in for one session. It is empty in a session that has no such agent.
type agentSetup struct {
	argv, env []string
}

// agentAPIs returns the servers of the agent's keys.
func agentAPIs(resolved policy.Resolved) (apis []gateway.API) {
	if resolved.Agent == nil {
		return nil
	}
	for _, key := range resolved.Agent.Keys {
		apis = append(apis, gateway.API{Base: key.Base, Requests: key.Requests, Parameters: key.Parameters})
	}
	return apis
}

// configureAgent fills in the agent's command and variables, and writes those of its files that the home folder lacks.
// No container of the session runs yet.
func (s *Session) configureAgent(st stage) (setup agentSetup, _ error) {
	agent := st.policy.Agent
	if agent == nil {
		return setup, nil
	}
	facts := profiles.AgentFacts{Workspace: st.policy.Workspace, Env: map[string]string{}}
	var args []string
	for _, key := range agent.Keys {
		facts.Env[key.Env] = gateway.Placeholder(key.Env)
		if key.URLEnv != "" {
			facts.Env[key.URLEnv] = key.Inside.String()
			setup.env = append(setup.env, key.URLEnv+"="+key.Inside.String())
		}
		args = append(args, key.Args...)
	}
	var failures []error
	fill := func(template string) string {
		text, err := facts.Fill(template)
		failures = append(failures, err)
		return text
	}
	setup.argv = slices.Clone(agent.Command)
	for _, arg := range args {
		setup.argv = append(setup.argv, fill(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(agent.Env)) {
		setup.env = append(setup.env, name+"="+fill(agent.Env[name]))
	}
	files := map[string]string{}
	for name, template := range agent.Files {
		files[name] = fill(template)
	}
	if err := errors.Join(failures...); err != nil {
		return setup, fmt.Errorf("fill in the file of the agent %s: %w", agent.Name, err)
	}
	return setup, s.addToHome(files)
}

// addToHome creates files in the session's home folder. It leaves alone any that is there, since an agent keeps the
// user's choices in its own.
func (s *Session) addToHome(files map[string]string) error {
	if err := os.MkdirAll(s.record.Home(), 0o700); err != nil {
		return err
	}
	home, err := nofollow.Own(s.record.Home())
	if err != nil {
		return err
	}
	defer home.Close()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := createFile(home, name, files[name]); err != nil && !errors.Is(err, fs.ErrExist) {
			// An earlier container may have put a link there, which is not followed.
			s.sink.Warn(fmt.Sprintf("the agent's ~/%s could not be written, so its own defaults hold: %v", name, err))
		}
	}
	return nil
}

// createFile writes a file that must not exist yet, with the folders above it. It leaves no half-written file.
func createFile(root *nofollow.Dir, rel, text string) error {
	folder, name := nofollow.Split(rel)
	parent, err := root.MakeSub(folder)
	if err != nil {
		return err
	}
	defer parent.Close()
	file, err := parent.Create(name, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, parent.Unlink(name))
	}
	return nil
}

// ExecAgent runs the session's agent, with cmd.Argv as its further arguments, and saves its commits while it runs. It is
// for this module's commands only.
func (s *Session) ExecAgent(ctx context.Context, cmd wire.Command) (int, error) {
	st, _ := s.current()
	cmd.Argv = slices.Concat(st.agent.argv, cmd.Argv)
	saving, stop := context.WithCancel(ctx)
	var saver sync.WaitGroup
	defer saver.Wait()
	defer stop()
	saver.Go(func() { s.keepSavingCommits(saving) })
	return s.Exec(ctx, cmd)
}

// keepSavingCommits saves the session's commits every commitInterval, until ctx ends.
func (s *Session) keepSavingCommits(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(commitInterval):
			s.SaveCommits(ctx)
		}
	}
}

// agentNotices says what an agent's session gets beyond its profile.
func (s *Session) agentNotices(plan *Plan) {
	agent := plan.Policy.Agent
	if agent == nil {
		return
	}
	if s.cfg.SignIn {
		s.sink.Warn(fmt.Sprintf("all code in the container can read the token that you sign in with, and can send anything to %s. "+
			"The token stays in the session's home folder until `sandbox rm %s`.", strings.Join(agent.SignIn, " and "), s.record.Meta().Ref()))
	}
	for _, key := range agent.Keys {
		s.sink.Notice(fmt.Sprintf("%s stays on this machine; the gateway adds it to requests for %s", key.Env, key.Inside))
	}
}
