package sandbox

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/link"
)

// watcher turns what the guest saw under a watch into events.
type watcher struct {
	session *Session
	stage   stage
	// decoys maps a path in the container to the name of the decoy there.
	decoys map[string]string
	// places maps a path in the container to the reason why a write to it is recorded.
	places map[string]string
}

// newWatcher takes a container's mounts. It returns nil unless the stage has decoys.
func (s *Session) newWatcher(st stage, mounts []engine.Mount) *watcher {
	if st.network.decoys == nil {
		return nil
	}
	w := &watcher{session: s, stage: st, decoys: map[string]string{}, places: map[string]string{}}
	for _, file := range st.network.decoys.Files {
		if i := slices.IndexFunc(mounts, func(m engine.Mount) bool { return m.Source == s.decoySource(file.Name) }); i >= 0 {
			w.decoys[mounts[i].Target] = file.Name
		}
	}
	w.addPlaces(wire.HomePath, persistenceInHome)
	w.addPlaces(st.policy.Workspace, persistenceInWorkspace(st.policy))
	return w
}

// addPlaces watches for writes to places beneath the container's folder root.
func (w *watcher) addPlaces(root string, places []persistencePlace) {
	for _, place := range places {
		for _, rel := range place.paths {
			w.places[path.Join(root, rel)] = place.reason
			if w.session.remote != nil {
				// A remote container has the same folder a second time, for the mirror.
				w.places[path.Join(wire.MirrorPath, folderName(root), rel)] = place.reason
			}
		}
	}
}

// watch returns what the guest is to look for, or nil.
func (w *watcher) watch() *wire.Watch {
	if w == nil {
		return nil
	}
	return &wire.Watch{Decoys: slices.Collect(maps.Keys(w.decoys)), Places: slices.Collect(maps.Keys(w.places))}
}

func (w *watcher) sighted(sighting wire.Sighting) {
	if w == nil {
		return
	}
	sink, caller := w.session.sink, link.CallerOf(sighting.By)
	switch sighting.Act {
	case wire.ActRead:
		if name := w.decoys[sighting.Subject]; name != "" {
			sink.Emit(event.Decoy{Action: event.DecoyRead, Name: name, Process: caller})
		}
	case wire.ActHide:
		sink.Emit(event.Decoy{Action: event.DecoyUnseen, Process: caller})
	case wire.ActLookup:
		if !isOwnName(sighting.Subject) {
			w.stage.network.gateway.LookedUp(sighting.Subject, caller)
		}
	case wire.ActWrite:
		for place, reason := range w.places {
			if dirs.Within(place, sighting.Subject) {
				sink.Emit(event.Persistence{Path: w.shortPath(sighting.Subject), Reason: reason, Process: caller})
				return
			}
		}
	}
}

// isOwnName reports whether a lookup is about the container itself, so that no server elsewhere would hear of it.
func isOwnName(name string) bool {
	name = strings.ToLower(name)
	return name == hostname || name == "localhost" || strings.HasSuffix(name, ".localhost") || strings.HasSuffix(name, ".127.in-addr.arpa")
}

func (w *watcher) shortPath(full string) string {
	if rel, inHome := strings.CutPrefix(full, wire.HomePath+"/"); inHome {
		return "~/" + rel
	}
	return strings.TrimPrefix(full, w.stage.policy.Workspace+"/")
}
