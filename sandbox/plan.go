package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/workspace"
)

// Config is what a session starts from. It is for this module's commands only.
type Config struct {
	Options
	// Model is the --model flag. This package only resolves and records the name.
	Model string
	// Kind is recorded, and says which command began the session.
	Kind session.Kind
	// Task is shown in lists of sessions.
	Task string
	// Name, if set, becomes the session's name. Without Resume, it begins a new session.
	Name string
	// Batch is the path of the batch file that the session is an entry of. It starts even if it cannot have its Name.
	Batch string
	// ContinueLast continues the folder's last session of the same kind and profile, if there is one.
	ContinueLast bool
	// Save remembers the mounts, hosts, ports and image for the folder. NoSaved uses nothing that was saved for it.
	Save, NoSaved bool
	// Toolchains is the yes to a set-up's question about the toolchains in the home folder.
	Toolchains bool
	// Agent names the agent of `sandbox agent`, and SignIn is its --sign-in.
	Agent  string
	SignIn bool
	// User is --user.
	User string
	// Asker is asked about hosts and images. With none, every question is a no.
	Asker ask.Asker
	// OnStop, if set, is called when `sandbox stop` asks the session to end. With or without it, the work under way and
	// all later work is interrupted, and it is for the caller to close the session.
	OnStop func()
	// Progress shows pulls and builds.
	Progress io.Writer
	// Check is the --check flag: a line for the shell that the changes must pass.
	Check string

	// uninstalled leaves the user's installed dependencies out of the private copy, as in a set-up.
	uninstalled bool
	// makeRoom, if set, is called when the container has to wait for a cluster's quota.
	makeRoom func()
}

// Flags returns the part of the configuration that decides the policy.
func (cfg Config) Flags() policy.Flags {
	return policy.Flags{
		Workspace: cfg.Workspace, Profile: cfg.Profile, Image: cfg.Image, Engine: cfg.Engine, Model: cfg.Model,
		AllowHosts: cfg.AllowHosts, Env: cfg.Env, Mounts: cfg.Mounts, AllowBroad: cfg.AllowBroadMount,
		Forward: cfg.Forward, Credentials: cfg.Credentials, Stranger: cfg.Kind == session.KindVet,
		Publish: cfg.Publish, Save: cfg.Save, NoSaved: cfg.NoSaved, Agent: cfg.Agent, SignIn: cfg.SignIn,
	}
}

// Plan is a session that is about to be launched. It is for this module's commands only.
type Plan struct {
	Config Config
	Policy policy.Resolved
	// Continued is the stored session that goes on, or nil for a new one. It is open: [Launch] the plan or Abandon it.
	Continued *session.Session
	// Notices are told to the user once the session has begun.
	Notices []string

	// id is that of a new session on a URL, whose workspace's path holds it.
	id string
	// preparedFor, in a set-up, is the policy of the sessions that will get its environment.
	preparedFor *policy.Resolved
	// In a check, overlay writes the patch into the new private copy, and donor, if set, has the dependencies.
	overlay func(context.Context, *workspace.Workspace) error
	donor   *donor
	// installsOn, in the install of an agent, is the image of the session that it is for.
	installsOn *images.Image
	// engine, if a test sets it, stands in for the one that the policy names.
	engine engine.Engine
}

// NewPlan works out the policy, and opens the session that is continued, if one is. It is for this module's commands only.
func NewPlan(cfg Config) (*Plan, error) {
	if err := cfg.checkOrigin(); err != nil {
		return nil, err
	}
	if cfg.Resume != "" {
		return resume(cfg)
	}
	if giturl.Is(cfg.Workspace) {
		return planURL(cfg)
	}
	resolved, err := policy.Resolve(cfg.Flags())
	if err != nil {
		return nil, err
	}
	plan := &Plan{Config: cfg, Policy: resolved}
	if cfg.Name != "" && cfg.Batch == "" {
		// Launch checks again, but only after a set-up that may take minutes.
		return plan, session.In(resolved.Dirs.State).CheckName(cfg.Name, "")
	}
	if cfg.ContinueLast && !cfg.Fresh && cfg.From == "" {
		err = plan.continueLast()
	}
	return plan, err
}

// howToStartAnew says how to begin a new session in place of the one that ContinueLast found.
func (cfg Config) howToStartAnew() string {
	if cfg.Kind == session.KindMCP {
		return "a start without --resume"
	}
	return "--new"
}

// helperConfig returns the configuration of a session that does one task for this one, such as a clone, and is then removed.
func (s *Session) helperConfig(task string) Config {
	return Config{Options: Options{Fresh: true}, Kind: session.KindSetup, Task: task, Progress: s.cfg.Progress}
}

// Abandon lets go of a plan that will not be launched.
func (p *Plan) Abandon() error {
	if p.Continued == nil {
		return nil
	}
	return p.Continued.Close()
}

func (p *Plan) connect(ctx context.Context) (engine.Engine, error) {
	if p.engine != nil {
		return p.engine, nil
	}
	return connect.OpenOn(ctx, p.Policy.Engine, engine.Cluster(p.Policy.Profile.Kubernetes))
}

func (p *Plan) createRecord() (*session.Session, error) {
	secrets := redact.New(p.Policy.Secrets()...)
	return session.In(p.Policy.Dirs.State).Create(session.Meta{
		ID: p.id, URL: p.Policy.ClonedFrom(), Batch: p.Config.Batch,
		Kind: p.Config.Kind, Workspace: p.Policy.Workspace, Task: session.Title(secrets.String(p.Config.Task)), ProfileRef: p.Policy.ProfileRef,
	}, secrets)
}

// awaitRelease waits a little for another process to let go of a session. An MCP client that restarts begins its new
// server while the old one is still ending.
func awaitRelease(store session.Store, id string) {
	const timeout, pause = 5 * time.Second, 20 * time.Millisecond
	deadline := time.Now().Add(timeout)
	for store.InUse(id) && time.Now().Before(deadline) {
		time.Sleep(pause)
	}
}

// continueLast opens the folder's last session of this kind and profile, unless that one was discarded.
func (p *Plan) continueLast() error {
	store := session.In(p.Policy.Dirs.State)
	meta, err := lastOfKind(p.Policy, p.Config.Kind)
	if errors.Is(err, session.ErrNone) || (err == nil && meta.Discarded) {
		return nil
	}
	if err != nil {
		return err
	}
	if p.Config.Kind == session.KindMCP {
		awaitRelease(store, meta.ID)
	}
	p.Continued, err = store.Open(meta.ID, redact.New(p.Policy.Secrets()...))
	if errors.Is(err, session.ErrInUse) {
		notice := fmt.Sprintf("session %s is in use, so this is a new one, without its changes", meta.Ref())
		if p.Config.Kind == session.KindExec {
			notice += fmt.Sprintf("; --resume %s joins it", meta.Ref())
		}
		p.Notices = append(p.Notices, notice)
		return nil
	}
	return err
}

// lastOfKind returns the folder's latest session of this kind under the same profile, apart from those of a batch.
func lastOfKind(resolved policy.Resolved, kind session.Kind) (session.Meta, error) {
	return session.In(resolved.Dirs.State).Latest(cmp.Or(resolved.ClonedFrom(), resolved.Workspace), func(meta session.Meta) bool {
		return meta.Kind == kind && meta.Batch == "" && meta.ProfileRef == resolved.ProfileRef
	})
}

// checkOrigin refuses flags that name two things for a session to start from.
func (cfg Config) checkOrigin() error {
	var given []string
	for _, flag := range []struct {
		name string
		set  bool
	}{{"--resume", cfg.Resume != ""}, {"--from", cfg.From != ""}, {"--fresh", cfg.Fresh}, {"--setup", cfg.Setup}} {
		if flag.set {
			given = append(given, flag.name)
		}
	}
	if len(given) < 2 {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("%s and %s contradict each other", given[0], given[1]),
		"Each says what the session starts from, so give only one.")
}
