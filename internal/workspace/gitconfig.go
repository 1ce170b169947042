package workspace

import (
	"os"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// planGitConfig gives every repository in the container the user's settings, ignore rules and attributes.
func (o *opening) planGitConfig(sv *survey) error {
	config := slices.Clone(o.state.User)
	for _, file := range []struct{ key, target, text string }{
		{"core.excludesfile", path.Join(mounts.GitFolders, "gitignore"), o.withDotEnvIgnored(o.gitHost().UserIgnore(sv.user))},
		{"core.attributesfile", path.Join(mounts.GitFolders, "gitattributes"), o.gitHost().UserAttributes(sv.user)},
	} {
		if file.text == "" {
			continue
		}
		if err := o.mountText(file.target, []byte(file.text)); err != nil {
			return err
		}
		config = append(config, git.Setting{Key: file.key, Value: file.target})
	}
	if o.sharesGit(sv) {
		target := path.Join(mounts.GitFolders, "standin.sh")
		if script, settings := sv.repo.SharedLFS(target); script != nil {
			if err := o.mountText(target, script); err != nil {
				return err
			}
			config = append(config, settings...)
		}
	}
	// This file takes the place of the image's system settings, so it includes them.
	config = append(config, git.Setting{Key: "include.path", Value: "/etc/gitconfig"})
	// The mounts' owners, seen from inside, need not be the user.
	config = append(config, git.Setting{Key: "safe.directory", Value: "*"})
	o.plan.add(engine.Mount{Source: o.path("gitconfig"), Target: mounts.GitConfig}, false)
	o.plan.env = append(o.plan.env, "GIT_CONFIG_SYSTEM="+mounts.GitConfig)
	return os.WriteFile(o.path("gitconfig"), []byte(config.String()), 0o644)
}

// mountText gives the container a read-only file.
func (o *opening) mountText(target string, text []byte) error {
	source := o.path(path.Base(target))
	o.plan.add(engine.Mount{Source: source, Target: target}, false)
	return os.WriteFile(source, text, 0o644)
}
