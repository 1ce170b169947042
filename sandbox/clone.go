package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/disk"
)

// cloneScript clones $1 into ~/clone, checks out $2 if that is not empty, and prints the commit. $3 names the variable
// with the login's placeholder, if there is one. It runs nothing of the repository's: no hook, filter or submodule.
const cloneScript = `
export GIT_TERMINAL_PROMPT=0 GIT_ALLOW_PROTOCOL=http:https GIT_LFS_SKIP_SMUDGE=1 LC_ALL=C
helper=
if [ -n "$3" ]; then
	helper="!f() { echo username=x-access-token; echo \"password=\$$3\"; }; f"
fi
git() { command git -c credential.helper= -c "credential.helper=$helper" -c advice.detachedHead=false "$@"; }
cd
git clone --quiet --template= ${2:+--no-checkout} -- "$1" clone
cd clone
if [ -n "$2" ] && ! git checkout --quiet --force "$2" -- 2>/dev/null; then
	git fetch --quiet origin "$2"
	git checkout --quiet --force --detach FETCH_HEAD
fi
git rev-parse --quiet --verify --short HEAD || echo "no commit"
`

// planURL plans a session on a repository's URL. Its workspace is a clone in the session's own folder, so the two are
// removed together, and nothing that the user has decided about any folder applies to it.
func planURL(cfg Config) (*Plan, error) {
	url, err := giturl.Parse(cfg.Workspace)
	if err != nil {
		return nil, err
	}
	if cfg.Setup || cfg.From != "" {
		return nil, fault.New(fault.Usage, errors.New("--setup and --from need a folder: a URL has no environment"),
			"Install in the session itself, with --allow-host @downloads.")
	}
	own, err := dirs.Find()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Config: cfg, id: session.NewID()}
	flags := cfg.Flags()
	flags.URL, flags.Workspace = &url, own.Clone(plan.id, url.Name)
	if plan.Policy, err = policy.Resolve(flags); err != nil {
		return nil, err
	}
	if !cfg.ContinueLast || cfg.Fresh {
		return plan, nil
	}
	if err := plan.continueLast(); err != nil {
		return nil, err
	}
	if plan.Continued == nil {
		return plan, nil
	}
	flags.Workspace = plan.Continued.Meta().Workspace
	if plan.Policy, err = policy.Resolve(flags); err != nil {
		return nil, errors.Join(err, plan.Abandon())
	}
	plan.Notices = append(plan.Notices, "this session goes on with its earlier clone; "+cfg.howToStartAnew()+" clones again")
	return plan, nil
}

// cloneIfNeeded makes the workspace of a session on a URL. The clone has a session and a container of its own, which
// are gone, with their grant and their credential, before this one's container starts.
func (s *Session) cloneIfNeeded(ctx context.Context, plan *Plan) error {
	url, root := plan.Policy.URL, plan.Policy.Workspace
	if url == nil {
		return nil
	}
	if _, err := os.Lstat(root); err == nil {
		return nil
	}
	// The cloning session needs a workspace too. No clone can have this name, since none starts with a dot.
	empty := filepath.Join(filepath.Dir(root), ".empty")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return fmt.Errorf("make a folder for the clone: %w", err)
	}
	defer os.Remove(empty)
	fmt.Fprintf(s.cfg.Progress, "Cloning %s\n", termtext.Line(url.String()))
	cfg := s.helperConfig("clone " + url.String())
	cloner, err := Launch(ctx, &Plan{Config: cfg, Policy: plan.Policy.ForClone(empty), engine: plan.engine})
	if err != nil {
		return err
	}
	commit, err := cloner.clone(ctx, *url, root)
	if err := errors.Join(err, cloner.Remove(ctx)); err != nil {
		return err
	}
	plan.Notices = append(plan.Notices, fmt.Sprintf("cloned %s (%s) in a container of its own", url, commit))
	return nil
}

// clone runs git in this session, stops the session, and moves the clone to dest. It returns the commit's short name.
func (s *Session) clone(ctx context.Context, url giturl.URL, dest string) (commit string, _ error) {
	if _, err := s.Ready(ctx); err != nil {
		return "", err
	}
	profile := s.Policy().Profile
	login := ""
	if len(profile.Credentials) > 0 {
		// Those of --credential come after the profile's.
		login = profile.Credentials[len(profile.Credentials)-1].Env
	}
	stdout, stderr := &indentedLines{out: io.Discard}, &indentedLines{out: io.Discard}
	argv := []string{"sh", "-ec", cloneScript, "clone", url.Remote, url.Ref, login}
	code, err := s.Exec(ctx, wire.Command{Argv: argv, Stdout: stdout, Stderr: stderr})
	stdout.flush()
	stderr.flush()
	_, stopErr := s.shutDown(ctx)
	made := filepath.Join(s.record.Home(), "clone")
	limit := profile.Limits.Disk
	// The limit is polled, and a quick clone can end between two polls. So its size is taken once more.
	tooLarge := s.notes.takeAbout(diskLimit) != "" || (limit > 0 && disk.Size(ctx, made) > limit)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case tooLarge:
		return "", fault.New(fault.Startup, fmt.Errorf("the clone of %s is larger than %s of %s", url, diskLimit, units.BytesSize(float64(limit))),
			"Raise limits.disk in a profile of your own.")
	case err != nil || stopErr != nil:
		return "", errors.Join(err, stopErr)
	case code != 0:
		return "", s.cloneError(url, login, stderr.tail)
	}
	// Nothing of the container runs any more, so what is seen here is what is moved.
	if info, err := os.Lstat(made); err != nil || !info.IsDir() {
		return "", fmt.Errorf("clone %s: git left no folder", url)
	}
	return termtext.Short(strings.TrimSpace(stdout.tail), 40), os.Rename(made, dest)
}

// cloneError explains a failure of git, which said these lines. login names the credential that it had, if any.
func (s *Session) cloneError(url giturl.URL, login, said string) error {
	says := func(text string) bool { return strings.Contains(said, text) }
	cause := termtext.Short(strings.Join(strings.Fields(s.record.Secrets().String(said)), " "), 400)
	credential := "--credential ENV@" + url.Server.Rule().String()
	hint := "Check the URL. If the repository is private, put a token in a variable and add " + credential + "."
	needsLogin := says("could not read Username") || says("Authentication failed")
	switch refused := s.timeline.refusals(); {
	case len(refused) > 0 && refused[0].Host != url.Server.String():
		cause = "the server redirects to " + termtext.Short(refused[0].Host, 300)
		hint = "Give the URL that it has moved to. `run`, `exec` and `shell` also take --allow-host for that host."
	case len(refused) > 0:
		cause, hint = termtext.Short(refused[0].Explain(), 300), "Check the URL, and the profile's network.deny."
	case needsLogin && login == "":
		cause, hint = "it needs a login, or does not exist", "Put a token in a variable, and add "+credential+"."
	case needsLogin:
		cause, hint = "the server did not accept "+login, "Check that the token of --credential may read this repository."
	case says("git: not found") || says("git: command not found") || says("is not a git command"):
		hint = "The image that makes the clone needs a git that speaks HTTP. Name another with --image, or clone the repository yourself."
	case says("couldn't find remote ref") || says("not our ref"):
		cause, hint = "it has no branch, tag or commit "+url.Ref, "Check what follows the #."
	}
	return fault.New(fault.Startup, fmt.Errorf("clone %s: %s", url.Remote, cause), hint)
}

// checkFolder refuses to apply the changes of a session on a URL.
func (r *Review) checkFolder() error {
	if r.URL == "" {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("the session works on a clone of %s, so there is no folder to apply to", r.URL),
		fmt.Sprintf("`sandbox diff %[1]s | git apply` brings the changes to a checkout of yours, and `sandbox cp %[1]s:PATH DEST` copies files out.", r.ID))
}
