// Package registry finds the user's logins to image registries, on the host, in the files and helper programs
// that Docker and Podman use. It trusts those files. A login goes to the engine and never into a message. For an engine
// that cannot show an image's settings, it asks the registry, whose answers it bounds.
package registry

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Pull is what an engine needs to fetch an image.
type Pull struct {
	// Ref has its registry and its tag or digest spelled out.
	Ref  string
	Host string
	// Login is empty for an anonymous pull.
	Login Login
}

// Prepare finds the login for ref. If that fails it says so on progress, and the pull goes ahead without one.
func Prepare(ctx context.Context, ref string, progress io.Writer) (Pull, error) {
	if err := engine.CheckRef(ref); err != nil {
		return Pull{}, err
	}
	named, err := reference.ParseDockerRef(ref)
	if err != nil {
		return Pull{}, fault.New(fault.Usage, fmt.Errorf("pull image %s: %w", ref, err), "Name the image, rather than its id.")
	}
	pull := Pull{Ref: named.String(), Host: reference.Domain(named)}
	pull.Login, err = lookup(ctx, named.Name())
	if err != nil && progress != nil {
		fmt.Fprintf(progress, "pulling without a login: %s\n", termtext.Line(err.Error()))
	}
	return pull, nil
}

// Explain adds the fix to the error of a pull. Engines pass a registry's refusal on as text, so that is all there is to go by.
func (p Pull) Explain(ctx context.Context, engineName string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message := strings.ToLower(err.Error())
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
	}
	client := engineName
	if engineName == engine.Containerd {
		client = "nerdctl"
	}
	login := fmt.Sprintf("`%s login %s`", client, p.Host)
	what := "could not pull"
	hint := "Check that this machine reaches " + p.Host + ", or use an image that is here (`sandbox image list`)."
	switch {
	case says("toomanyrequests", "too many requests"):
		what = "the registry refused to send"
		hint = "Its rate limit was reached: wait, or log in with " + login + "."
	case says("unauthorized", "denied", "forbidden", "authoriz", "authentication required", "auth credentials"):
		what = "the registry refused to send"
		hint = "Check the image's name, and log in with " + login + "."
		if p.Login != (Login{}) {
			hint = "Your saved login was not enough. Check the image's name, and log in again with " + login + "."
		}
	case says("not found", "manifest unknown", "name unknown"):
		what = "the registry does not have"
		hint = "Check the image's name and tag."
	}
	return fault.New(fault.Startup, fmt.Errorf("%s image %s: %w", what, engine.ShortRef(p.Ref), err), hint)
}
