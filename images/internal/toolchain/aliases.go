package toolchain

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// withAliases also hides what a hidden name stands for, as a sandbox does: the target of a symlink such as
// .env -> config/production, and a hard link. Finding those takes a look at the whole project.
func (p Project) withAliases(ctx context.Context) (Project, error) {
	top, err := nofollow.Open(p.Root)
	if err != nil {
		return p, err
	}
	defer top.Close()
	all, err := top.Scan(ctx, func(name string) bool { return path.Base(name) != ".git" })
	if err != nil {
		return p, err
	}
	// aliases has paths in lower case, because a link may spell its target in another case.
	aliases := map[string]bool{}
	// secrets has the Stat of each hidden file, which its hard links share.
	secrets := map[nofollow.Stat]bool{}
	all.Walk("", func(name string, n *nofollow.Node) bool {
		switch {
		case n.Mode.IsDir() || !p.withheld(name):
		case n.IsLink():
			target, _ := filepath.EvalSymlinks(filepath.Join(p.Root, name)) // a broken link stands for nothing
			if inner, ok := strings.CutPrefix(target, p.Root+"/"); ok {
				aliases[strings.ToLower(inner)] = true
			}
		default:
			secrets[n.Stat] = true
		}
		return true
	})
	all.Walk("", func(name string, n *nofollow.Node) bool {
		if secrets[n.Stat] {
			aliases[strings.ToLower(name)] = true
		}
		return len(secrets) > 0
	})
	byName := p.Hidden
	p.Hidden = func(name string) bool { return byName(name) || aliases[strings.ToLower(name)] }
	return p, nil
}
