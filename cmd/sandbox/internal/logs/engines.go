package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/session"
)

// forgetTimeout bounds what an engine that is out of reach adds to the removal of a session.
const forgetTimeout = 10 * time.Second

// engineAddress says how to reach an engine. The zero value is the usual one.
type engineAddress struct {
	name    string
	cluster engine.Cluster
}

// enginesOf returns the engines of those sessions that have had a container, are not running, and match.
func enginesOf(metas []session.Meta, match func(session.Meta) bool) (engines []engineAddress) {
	for _, meta := range metas {
		if meta.Container == nil || meta.Status == session.Running || !match(meta) {
			continue
		}
		at := engineAddress{meta.Container.Engine.Name, engine.Cluster(meta.Profile.Kubernetes)}
		if !slices.Contains(engines, at) {
			engines = append(engines, at)
		}
	}
	return engines
}

func mayHaveVolume(meta session.Meta) bool {
	info := meta.Container.Engine
	return info.Remote && (info.Name != engine.Kubernetes || meta.Profile.Kubernetes.VolumeSize > 0)
}

// RemoveVolumes has remote engines remove what they keep of sessions that have just been removed or discarded.
func (a *Archive) RemoveVolumes(ctx context.Context, metas []session.Meta) {
	ctx, cancel := context.WithTimeout(ctx, forgetTimeout)
	defer cancel()
	for _, at := range enginesOf(metas, mayHaveVolume) {
		eng, err := connect.OpenOn(ctx, at.name, at.cluster)
		if err == nil {
			err = errors.Join(session.ForgetFolders(ctx, eng, a.store, session.KeptSessions), eng.Close())
		}
		if err != nil {
			a.warn(fmt.Sprintf("the session's volume stays in %s until your next session there: %v", at.name, err))
		}
	}
}

// countStrays runs find on the usual engine, and on each that a session has died on or may have a volume on.
func (a *Archive) countStrays(ctx context.Context, metas []session.Meta, find func(context.Context, engine.Engine, session.Store) (int, error)) (found int) {
	leftSome := func(meta session.Meta) bool {
		died := meta.Container.Exit == ""
		// A volume on a remote Docker or Podman needs no case here: that is the usual engine for as long as it is named.
		hasClusterVolume := meta.Container.Engine.Name == engine.Kubernetes && mayHaveVolume(meta)
		return died || hasClusterVolume
	}
	for _, at := range append([]engineAddress{{}}, enginesOf(metas, leftSome)...) {
		eng, err := connect.OpenOn(ctx, at.name, at.cluster)
		if err != nil {
			if at.name != "" {
				a.warn(fmt.Sprintf("stray containers in %s were not looked for: %v", at.name, err))
			}
			continue
		}
		n, err := find(ctx, eng, a.store)
		found += n
		if err := errors.Join(err, eng.Close()); err != nil {
			a.warn(fmt.Sprintf("some stray containers were passed over: %v", err))
		}
	}
	return found
}
