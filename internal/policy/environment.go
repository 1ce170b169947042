package policy

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/profiles"
)

// Environment returns the variables that the user named for the container, as NAME=VALUE, sorted.
func (r Resolved) Environment() []string {
	values := map[string]string{}
	for _, name := range r.Profile.Env.Pass {
		if value, set := os.LookupEnv(name); set {
			values[name] = value
		}
	}
	maps.Copy(values, r.Profile.Env.Set)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

// checkEnvironment refuses a variable that would bring a model's key or a brokered credential into a container, by its
// name or by its value.
func (r *Resolved) checkEnvironment() error {
	brokered := r.brokeredNames()
	exposed := func(name string) error {
		return fault.New(fault.Usage, fmt.Errorf("%s would show the container a credential that the profile brokers", name),
			"Leave it out of --env and the profile's env: the container gets a placeholder that works.")
	}
	names := slices.AppendSeq(slices.Clone(r.Profile.Env.Pass), maps.Keys(r.Profile.Env.Set))
	for _, name := range names {
		switch {
		case slices.Contains(modelKeyNames(), name):
			return modelKeyError(name)
		case slices.Contains(brokered, name):
			return exposed(name)
		}
	}
	for _, variable := range append(r.Environment(), serviceVariables(r.Profile)...) {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case holdsModelKey(value):
			return modelKeyError("the value of " + name)
		case holdsAny(value, secretsIn(brokered)):
			return exposed(name)
		}
	}
	return r.checkAnthropicKey()
}

// foldEnv reads --env. Each flag replaces what the profile says of that variable.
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
