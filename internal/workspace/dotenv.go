package workspace

import (
	"os"
	"path"

	"github.com/sandbox/sandbox/internal/engine"
)

const dotEnv = ".env"

// showsDotEnv reports whether the container gets Config.DotEnv. It needs a private copy, since its mount point would be
// left in the user's folder, and a profile under which no change to that file could be applied anyway.
func (o *opening) showsDotEnv() bool {
	return o.DotEnv != "" && o.state.Copy && Hides(o.Policy)(dotEnv)
}

// planDotEnv mounts Config.DotEnv, unless the session has a .env of its own.
func (o *opening) planDotEnv() {
	if !o.showsDotEnv() {
		return
	}
	if _, err := os.Lstat(path.Join(o.path(copyDir), dotEnv)); err == nil {
		return
	}
	if o.putInCopy(dotEnv, false, "") {
		o.plan.add(engine.Mount{Source: o.DotEnv, Target: path.Join(o.Root, dotEnv), Writable: true}, false)
	}
}

// withDotEnvIgnored adds to git's ignore rules, so that `git add -A` does not commit Config.DotEnv.
func (o *opening) withDotEnvIgnored(rules string) string {
	if !o.showsDotEnv() {
		return rules
	}
	return rules + "\n/" + dotEnv + "\n"
}
