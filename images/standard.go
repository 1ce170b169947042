package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/distribution/reference"

	embedded "github.com/sandbox/sandbox"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// BuildOptions vary a build. The zero value builds the image that "auto" takes.
type BuildOptions struct {
	// Tag names the standard image otherwise, so that "auto" does not take it.
	Tag string
	// Base is the image that the standard one starts from.
	Base string
	// Args are build arguments as NAME=VALUE, or as NAME for the value of that variable.
	Args []string
	// HostNetwork runs the build's commands on the host's network.
	HostNetwork bool
}

// BuildStandard builds Dockerfile.sandbox.
func BuildStandard(ctx context.Context, e engine.Images, o BuildOptions, progress io.Writer) (Image, error) {
	args, err := o.arguments()
	if err != nil {
		return Image{}, err
	}
	tag := cmp.Or(o.Tag, standardRef)
	if _, err := reference.ParseNormalizedNamed(tag); err != nil {
		return Image{}, fault.New(fault.Usage, fmt.Errorf("tag %q: %w", tag, err), "Give a name such as localhost/tools:1.")
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	dockerfile := embedded.Dockerfile()
	if err := w.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(dockerfile))}); err != nil {
		return Image{}, err
	}
	if _, err := io.WriteString(w, dockerfile); err != nil {
		return Image{}, err
	}
	if err := w.Close(); err != nil {
		return Image{}, err
	}
	build := engine.Build{Tag: tag, Context: &archive, Dockerfile: "Dockerfile", Args: args, HostNetwork: o.HostNetwork}
	if err := e.Build(ctx, build, progress); err != nil {
		return Image{}, err
	}
	return lookUp(ctx, e, cmp.Or(o.Tag, "standard"), tag)
}

func (o BuildOptions) arguments() (map[string]string, error) {
	args := map[string]string{}
	for _, arg := range o.Args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok {
			value, ok = os.LookupEnv(name)
		}
		if !ok || name == "" {
			return nil, fault.New(fault.Usage, fmt.Errorf("build argument %q has no name or no value", arg),
				"Give NAME=VALUE, or the NAME of a variable that is set.")
		}
		args[name] = value
	}
	if o.Base != "" {
		args["BASE_IMAGE"] = o.Base
	}
	return args, nil
}
