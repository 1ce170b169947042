package images

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// checkHost says why the image "host" cannot work, if it cannot.
func (r Request) checkHost(info engine.Info) error {
	const hint = "Use --image auto, which builds the standard image, or name an image."
	switch {
	case info.Remote:
		return fault.New(fault.Startup, errors.New("the image host cannot work on a remote engine, whose containers cannot reach this machine's programs"), hint)
	case !info.Native || info.Arch != runtime.GOARCH:
		return fault.New(fault.Startup, errors.New("the image host needs an engine that runs on this machine's own Linux, and not in a VM"), hint)
	case !r.machine().Usable():
		return fault.New(fault.Startup, errors.New("the image host needs a machine that keeps its programs under /usr"), hint)
	}
	return nil
}

// host returns the image "host": an empty one, with this machine's programs as its mounts.
func (r Request) host(ctx context.Context, e engine.Engine) (Image, error) {
	if err := r.checkHost(e.Info()); err != nil {
		return Image{}, err
	}
	machine := r.machine()
	plan, err := machine.Plan(ctx)
	if err != nil {
		return Image{}, err
	}
	ref := fmt.Sprintf("%s:%.6x", hostRepo, sha256.Sum256(plan.Skeleton))
	image, err := r.ensure(ctx, e, "host", ref, func() error { return e.Import(ctx, ref, bytes.NewReader(plan.Skeleton)) })
	if err != nil {
		return Image{}, err
	}
	image.Mounts = plan.Mounts
	image.machine = &machine
	path := r.addToolchains(&image, plan.Path)
	image.Env = append(image.Env, "PATH="+path)
	return image, nil
}
