package profiles

import (
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/notation"
)

// fold lays one file over the profile that it extends. Single values replace the parent's, and lists add to them.
// Only a file that is the user's own may name a program for the host to run, or a cluster.
func fold(file string, data []byte, own bool, loadParent func(ref string) (Profile, error)) (Profile, error) {
	root, err := parseAs(profileFile, file, data)
	if err != nil {
		return Profile{}, err
	}
	p, err := parentOf(root, loadParent)
	if err != nil {
		return Profile{}, err
	}
	p.Name, p.Description = nameOf(file), ""
	base := filepath.Dir(file)
	err = root.mapping(fields{
		"extends":     func(value) error { return nil }, // parentOf has read it.
		"description": func(v value) error { return v.unlessNull(scalar(&p.Description, anyText)) },
		"image":       scalar(&p.Image, image),
		"runtime":     scalar(&p.Runtime, word),
		"workspace":   p.Workspace.read,
		"network":     p.Network.read,
		"credentials": func(v value) error { return p.readCredentials(v, own) },
		"setup":       p.readSetup,
		"services":    p.readServices,
		"decoys":      scalar(&p.Decoys, boolean),
		"kubernetes":  func(v value) error { return p.Kubernetes.read(v, own) },
		"limits":      p.Limits.read,
		"approvals":   p.Approvals.read,
		"env":         p.Env.read,
		"mounts":      func(v value) error { return p.readMounts(v, base) },
	})
	if err != nil {
		return Profile{}, err
	}
	return p, nil
}

// parentOf loads the profile that a file's `extends` names. Without that key, load gets an empty ref.
func parentOf(root value, load func(ref string) (Profile, error)) (Profile, error) {
	ref, at := "", root
	err := root.pairs(func(key, item value) error {
		if key.node.Value != "extends" {
			return nil
		}
		at = item
		return scalar(&ref, anyText)(item)
	})
	if err != nil {
		return Profile{}, err
	}
	parent, err := load(ref)
	return parent, at.wrap(err)
}

func (w *Workspace) read(v value) error {
	var git GitMode
	var hide, local, show []string
	err := v.mapping(fields{
		"mode":       scalar(&w.Mode, oneOf(ReadOnly, Review, Live)),
		"git":        scalar(&git, oneOf(GitPrivate, GitShared, GitNone)),
		"hide":       list(&hide, pattern),
		"hide_local": list(&local, pattern),
		"show":       list(&show, pattern),
		"protect":    list(&w.Protect, pattern),
		"private":    list(&w.Private, pattern),
	})
	switch {
	case err != nil:
		return err
	case git == GitShared && w.Mode == Review:
		return errors.New("`git: shared` would change the real repository, which `mode: review` forbids; use `git: private`")
	case git != "":
		w.Git = git
	case w.Git == GitShared && w.Mode != Live:
		w.Git = GitPrivate
	}
	// What a file hides must not stay visible through an exception of its parent's.
	w.Show = slices.DeleteFunc(w.Show, func(shown string) bool {
		return slices.ContainsFunc(slices.Concat(hide, local), func(hidden string) bool {
			matches, _ := path.Match(hidden, shown)
			return matches || hidden == shown
		})
	})
	w.Hide = union(w.Hide, hide)
	w.Show = union(w.Show, show)
	w.HideLocal = union(w.HideLocal, local)
	return nil
}

func (n *Network) read(v value) error {
	var allow []string
	err := v.mapping(fields{
		"mode":  scalar(&n.Mode, oneOf(NetworkNone, NetworkAllowlist, NetworkAsk, NetworkPublic)),
		"allow": list(&allow, allowedHost),
		"deny":  list(&n.Deny, deniedHost),
		"rules": func(v value) error { return v.items(n.readRule) },
	})
	switch {
	case err != nil:
		return err
	case n.Mode != NetworkNone:
		n.Allow = union(n.Allow, allow)
	case len(allow) > 0:
		return errors.New("`allow` has no effect while the mode is none; set `mode: allowlist`")
	default:
		n.Allow = nil
	}
	return nil
}

func (p *Profile) readCredentials(v value, own bool) error {
	return v.items(func(item value) error { return p.readCredential(item, own) })
}

func (p *Profile) readCredential(v value, own bool) error {
	var c Credential
	command := func(v value) error {
		if !own {
			return errors.New("only a profile in your own settings folder may name a command; move this one to ~/.config/sandbox/profiles/")
		}
		return sequence(&c.Command, verbatim)(v)
	}
	err := v.mapping(fields{
		"env":     scalar(&c.Env, variable),
		"hosts":   list(&c.Hosts, credentialHost),
		"command": command,
	})
	if err != nil {
		return err
	}
	if c.Env == "" || len(c.Hosts) == 0 {
		return errors.New("a credential needs `env` and `hosts`")
	}
	// It replaces the parent's for the same variable, command and all.
	p.Credentials = slices.DeleteFunc(p.Credentials, func(old Credential) bool { return old.Env == c.Env })
	p.Credentials = append(p.Credentials, c)
	return nil
}

// readSetup replaces the parent's commands, since their order matters.
func (p *Profile) readSetup(v value) error {
	p.Setup = nil
	return sequence(&p.Setup, shellLine)(v)
}

func (l *Limits) read(v value) error {
	return v.mapping(fields{
		"memory":          scalar(&l.Memory, limit(size(minMemory))),
		"cpus":            scalar(&l.CPUs, limit(cpus)),
		"pids":            scalar(&l.PIDs, limit(pids)),
		"disk":            scalar(&l.Disk, limit(size(minDisk))),
		"command_timeout": scalar(&l.CommandTimeout, limit(duration)),
	})
}

func (a *Approvals) read(v value) error {
	approval := oneOf(Allow, Ask, Deny)
	return v.mapping(fields{
		"edit":  scalar(&a.Edit, approval),
		"shell": scalar(&a.Shell, approval),
		"mcp":   scalar(&a.MCP, approval),
	})
}

func (e *Env) read(v value) error {
	return v.mapping(fields{"pass": list(&e.Pass, variable), "set": variables(&e.Set)})
}

// variables returns a setter that lays lines of NAME: VALUE over a map.
func variables(into *map[string]string) func(value) error {
	set := func(key, item value) error {
		if err := notation.CheckVariable(key.node.Value); err != nil {
			return key.wrap(err)
		}
		text, err := item.text()
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[key.node.Value] = text
		return err
	}
	return func(v value) error { return v.pairs(set) }
}

func (p *Profile) readMounts(v value, base string) error {
	var mounts []notation.Mount
	parse := func(spec string) (notation.Mount, error) { return notation.ParseMount(spec, base) }
	err := list(&mounts, parse)(v)
	for _, mount := range mounts {
		// It replaces an earlier mount at the same target.
		p.Mounts = slices.DeleteFunc(p.Mounts, func(old Mount) bool { return old.Target == mount.Target })
		p.Mounts = append(p.Mounts, Mount(mount))
	}
	return err
}

func union(old, added []string) []string {
	for _, entry := range added {
		if !slices.Contains(old, entry) {
			old = append(old, entry)
		}
	}
	return old
}
