//go:build linux

package guest

import (
	"os"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/environ"
	"github.com/sandbox/sandbox/tools/guest/internal/network"
)

// variables are those that a new process gets. Node and Java hear of the authorities only once those are in use.
type variables struct {
	idle, inUse     environ.Sets
	authoritiesIdle atomic.Bool
}

func (s *server) newVariables() *variables {
	var bundle string
	if len(s.setup.Authorities) > 0 {
		var err error
		bundle, err = environ.WriteBundle(s.setup.Authorities)
		if err != nil {
			s.note(wire.KindLog, err.Error())
		}
	}
	image := environ.List(os.Environ()).WithZone(s.setup.Zone)
	if err := image.With(s.setup.Env...).WriteWrappers(); err != nil {
		s.note(wire.KindLog, err.Error())
	}
	v := &variables{idle: environ.Build(image, s.setup.Env, s.setup.Services, network.ProxyURL, bundle)}
	v.inUse = v.idle.WithNodeAndJava(s.setup.Env, bundle)
	v.authoritiesIdle.Store(s.setup.AuthoritiesIdle)
	return v
}

func (v *variables) now() environ.Sets {
	if v.authoritiesIdle.Load() {
		return v.idle
	}
	return v.inUse
}

func (v *variables) attended() environ.List   { return v.now().Attended }
func (v *variables) unattended() environ.List { return v.now().Unattended }
