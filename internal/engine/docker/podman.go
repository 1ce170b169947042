package docker

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/engine"
)

func (e *Engine) isPodman(context.Context) bool { return false }

func (e *Engine) createPodman(context.Context, engine.Spec) (string, []string, error) {
	return "", nil, errors.ErrUnsupported
}
