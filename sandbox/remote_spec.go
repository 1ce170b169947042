package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

// maxShippedFile bounds a file that a remote engine is asked to place by itself.
const maxShippedFile = 128 << 10

// remoteSpec turns a spec with mounts into one for an engine that cannot see our disk, and returns the trees that then
// travel over the stream. The folders at the targets in transient start empty and are not mirrored.
func remoteSpec(spec engine.Spec, heartbeat time.Duration, transient ...string) (engine.Spec, []mirror.Tree, error) {
	mounts := engine.OuterFirst(spec.Mounts)
	spec.Mounts = nil
	spec.Command = append(slices.Clone(spec.Command), wire.HeartbeatFlag, heartbeat.String())
	spec.Scratch = slices.Clone(spec.Scratch)
	var trees []mirror.Tree
	// outermost has the mounts that got a folder of their own.
	var outermost []engine.Mount
	for _, m := range mounts {
		info, err := os.Stat(m.Source)
		if err != nil {
			return spec, nil, err
		}
		holder := slices.IndexFunc(outermost, func(outer engine.Mount) bool { return dirs.Within(outer.Target, m.Target) })
		switch {
		case m.Target == wire.LifelinePath: // The heartbeat does its work.
		case m.Target == wire.GuestPath:
			spec.Shipment.Guest = m.Source
		case m.Writable && slices.Contains(transient, m.Target):
			spec.Scratch = append(spec.Scratch, m.Target)
		case holder >= 0:
			outer := outermost[holder]
			below := m.Target[len(outer.Target):]
			// A folder that is mounted onto itself is only kept from being renamed. That needs no tree here, because the
			// mirror never lets a folder above a tree be removed or replaced.
			ontoItself := m.Source == outer.Source+below && m.Writable == outer.Writable
			if !ontoItself {
				trees = append(trees, mirror.Tree{Source: m.Source, Target: m.Target, At: folderName(outer.Target) + below, Back: m.Writable})
			}
		case info.IsDir():
			name := folderName(m.Target)
			outermost = append(outermost, m)
			trees = append(trees, mirror.Tree{Source: m.Source, Target: m.Target, At: name, Back: m.Writable})
			spec.Shipment.Folders = append(spec.Shipment.Folders,
				engine.Folder{Name: name, Target: m.Target, Writable: m.Writable},
				engine.Folder{Name: name, Target: path.Join(wire.MirrorPath, name), Writable: true})
		case info.Size() > maxShippedFile:
			return spec, nil, fault.New(fault.Usage, errors.New(m.Source+" is too large to be mounted by itself on a remote engine"),
				"Mount the folder that holds it.")
		default:
			content, err := os.ReadFile(m.Source)
			if err != nil {
				return spec, nil, err
			}
			spec.Shipment.Files = append(spec.Shipment.Files, engine.File{Target: m.Target, Content: content})
		}
	}
	return spec, trees, nil
}

// folderName is the same for a target in each container of a session, so that an engine can keep the folder.
func folderName(target string) string { return fmt.Sprintf("f%.6x", sha256.Sum256([]byte(target))) }
