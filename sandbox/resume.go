package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/profiles"
)

// resume plans the continuation of the session that cfg.Resume names.
func resume(cfg Config) (*Plan, error) {
	flags := cfg.Flags()
	meta, err := FindResumed(cfg)
	if err != nil {
		return nil, err
	}
	if err := refuseVetted(meta, "continue"); err != nil {
		return nil, err
	}
	if flags, err = restoreWorkspace(flags, meta); err != nil {
		return nil, err
	}
	resolved, err := policy.Resolve(flags)
	if err != nil {
		return nil, err
	}
	// The policy is resolved twice, because what may be restored depends on whether the folder is trusted now.
	flags, notices := restoreChoices(flags, meta, resolved)
	if resolved, err = policy.Resolve(flags); err != nil {
		return nil, err
	}
	if resolved.Profile.Kubernetes == (profiles.Kubernetes{}) {
		// After a switch to a built-in profile, only the record knows the session's cluster.
		resolved.Profile.Kubernetes = meta.Profile.Kubernetes
	}
	if flags.Resumed != "" && !meta.ProfileNamed {
		// Coming back does not make it the user's choice: the next resume must check trust again.
		resolved.ProfileOrigin = policy.FromDefault
	}
	record, err := session.In(resolved.Dirs.State).Open(meta.ID, redact.New(resolved.Secrets()...))
	return &Plan{Config: cfg, Policy: resolved, Continued: record, Notices: notices}, err
}

// FindResumed returns the session that cfg.Resume names. It is for this module's commands only.
func FindResumed(cfg Config) (session.Meta, error) {
	here, err := policy.NameFolder(cfg.Workspace)
	if err != nil {
		return session.Meta{}, err
	}
	return session.In(here.Dirs.State).Find(cfg.Resume, here.Path, func(meta session.Meta) bool {
		return meta.Kind != session.KindSetup && meta.Kind != session.KindVet
	})
}

// restoreWorkspace fills in the session's folder or clone, and refuses flags that name another.
func restoreWorkspace(flags policy.Flags, meta session.Meta) (policy.Flags, error) {
	named, err := policy.NameFolder(cmp.Or(flags.Workspace, meta.Workspace))
	if err != nil {
		return flags, err
	}
	if named.Path != meta.Workspace && named.Path != meta.URL {
		return flags, fault.New(fault.Usage, fmt.Errorf("session %s works on %s, not on %s", meta.ID, meta.Source(), named.Path),
			"Leave --workspace out when you resume.")
	}
	flags.Workspace = meta.Workspace
	if meta.URL == "" {
		return flags, nil
	}
	url, err := giturl.Parse(meta.URL)
	flags.URL = &url
	return flags, err
}

// restoreChoices fills in the session's model, profile and image where the user has not chosen anew. Trust is checked
// again: what the folder was once trusted to choose does not come back by itself. Nor do hosts, mounts and variables
// that were given for one run.
func restoreChoices(flags policy.Flags, meta session.Meta, now policy.Resolved) (policy.Flags, []string) {
	chosen := func(flag, variable string) bool { return flag != "" || os.Getenv(variable) != "" }
	// A replay would start again from its first turn.
	if !chosen(flags.Model, "SANDBOX_MODEL") && !strings.HasPrefix(meta.Model, replay.Prefix) {
		flags.Model = meta.Model
	}
	// Code that was kept off this machine does not come to it by a forgotten flag.
	ranOnCluster := meta.Container != nil && meta.Container.Engine.Name == engine.Kubernetes
	if ranOnCluster && !chosen(flags.Engine, "SANDBOX_ENGINE") {
		flags.Engine = engine.Kubernetes
	}
	if flags.Profile != "" {
		return flags, nil
	}
	lostTrust := meta.Trusted && !now.Trusted
	inProject := filepath.IsAbs(meta.ProfileRef) && dirs.Within(meta.Workspace, meta.ProfileRef)
	needsNoTrust := meta.ProfileRef == "readonly" || meta.ProfileRef == "untrusted"
	switch {
	case meta.ProfileNamed:
		flags.Resumed = meta.ProfileRef
	case meta.ProfileRef == now.ProfileRef:
		// The folder gets that profile anyway.
	case inProject || (lostTrust && !needsNoTrust):
		return flags, []string{fmt.Sprintf("the session ran under %s, which the folder is not trusted to choose now; --profile brings it back",
			meta.ProfileRef)}
	default:
		flags.Resumed = meta.ProfileRef
	}
	if !chosen(flags.Image, "SANDBOX_IMAGE") && !lostTrust && meta.Profile.Image != now.Profile.Image {
		flags.Image = meta.Profile.Image
	}
	return flags, nil
}
