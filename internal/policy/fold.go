package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/profiles"
)

// foldFlags lays the flags over a profile that has just been loaded, and checks the result.
func (r *Resolved) foldFlags() error {
	r.chooseSaved()
	for _, fold := range []func() error{r.foldImage, r.foldHosts, r.foldCredentials, r.foldForwards, r.foldAgent, r.foldMounts, r.foldEnv, r.checkEnvironment, r.foldURL} {
		if err := fold(); err != nil {
			return err
		}
	}
	r.expandServers()
	return nil
}

func (r *Resolved) foldImage() (err error) {
	r.Profile.Image = cmp.Or(r.flags.Image, os.Getenv("SANDBOX_IMAGE"), r.saved.Image, r.Profile.Image)
	// No image's name starts so.
	if strings.HasPrefix(r.Profile.Image, ".") || strings.HasPrefix(r.Profile.Image, "~/") {
		r.Profile.Image, err = notation.Path(r.Profile.Image, "")
	}
	return err
}

// FlaggedHosts returns the entries of the profile's network.allow that only --allow-host put there.
func (r Resolved) FlaggedHosts() []string { return r.flagged }

func (r *Resolved) foldHosts() error {
	r.flagged = nil
	for _, entry := range slices.Concat(r.saved.Hosts, r.flags.AllowHosts) {
		rule, err := hostrule.Parse(entry)
		if err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
		if r.Profile.Network.Mode == profiles.NetworkNone {
			return fault.New(fault.Usage, fmt.Errorf("--allow-host %s: the profile %s has no network", entry, r.Profile.Name),
				"Drop --allow-host, or choose a profile with a network, such as --profile untrusted.")
		}
		r.allowByFlag(rule.String())
		host, _, _ := strings.Cut(rule.String(), ":")
		if host == "localhost" {
			r.notice("localhost is the container itself. To reach this machine, use --forward PORT, or allow and use %s:PORT.", hostrule.Loopback)
		}
	}
	return nil
}

// allowByFlag adds an entry to the profile's network.allow and to FlaggedHosts, unless the profile has it already.
func (r *Resolved) allowByFlag(entry string) {
	network := &r.Profile.Network
	if !slices.Contains(network.Allow, entry) {
		network.Allow = append(slices.Clip(network.Allow), entry)
		r.flagged = append(r.flagged, entry)
	}
}

func (r *Resolved) foldMounts() error {
	mounts := slices.Clone(r.Profile.Mounts)
	add := func(mount notation.Mount) {
		mounts = slices.DeleteFunc(mounts, func(old profiles.Mount) bool { return old.Target == mount.Target })
		mounts = append(mounts, profiles.Mount(mount))
	}
	for _, mount := range r.saved.Mounts {
		add(mount)
	}
	for _, spec := range r.flags.Mounts {
		mount, err := notation.ParseMount(spec, "")
		if err != nil {
			return fmt.Errorf("--mount %s: %w", spec, err)
		}
		if _, err := os.Stat(mount.Source); err != nil {
			return fault.New(fault.Usage, fmt.Errorf("--mount %s: %w", spec, err), "Write SRC[:DST][:ro|rw], where SRC exists on this machine.")
		}
		add(mount)
	}
	r.Profile.Mounts = mounts
	return nil
}

func (r *Resolved) foldEnv() error {
	env := profiles.Env{Pass: slices.Clone(r.Profile.Env.Pass), Set: maps.Clone(r.Profile.Env.Set)}
	for _, spec := range r.flags.Env {
		name, value, hasValue := strings.Cut(spec, "=")
		if err := notation.CheckVariable(name); err != nil {
			// A slip such as `-e $TOKEN` puts a secret where the name belongs, so it is not quoted.
			return fault.New(fault.Usage, errors.New("--env takes NAME or NAME=VALUE"), "A name has letters, digits and _, and no digit first.")
		}
		if holdsModelKey(name) || holdsAnthropicKey(name) {
			return modelKeyError("the name given to --env")
		}
		env.Pass = slices.DeleteFunc(env.Pass, func(old string) bool { return old == name })
		delete(env.Set, name)
		if !hasValue {
			if _, set := os.LookupEnv(name); !set {
				r.notice("--env %s passes nothing, because that variable is not set.", name)
			}
			env.Pass = append(env.Pass, name)
			continue
		}
		if env.Set == nil {
			env.Set = map[string]string{}
		}
		env.Set[name] = value
	}
	r.Profile.Env = env
	return nil
}
