package engine

import (
	"context"
	"time"
)

// Cluster says where pods run. It has the fields of a profile's `kubernetes`, and each may be left empty.
type Cluster struct {
	Context, Namespace, RuntimeClass, LoaderImage, Arch string
	StartTimeout                                        time.Duration
	VolumeSize                                          int64
	StorageClass                                        string
}

// Delay is why a container's start has to wait.
type Delay struct {
	Text string
	// Quota says that it waits for other containers to end.
	Quota bool
}

// Describer is an engine whose Image gives no Defaults, because they cost a request to a registry.
type Describer interface {
	Defaults(ctx context.Context, ref string) (Defaults, error)
}

// Fenced is a container that has a network interface, and a policy in place of the missing one.
type Fenced interface {
	// TryFence starts a listener elsewhere on the cluster, and returns the protocols, of "TCP" and "UDP", by which the
	// container's network reaches it.
	TryFence(ctx context.Context) (passed []string, err error)
}

// Claimant is a container that keeps its folders on a volume of a fixed size if it can get one, and else runs without.
type Claimant interface {
	HasVolume() bool
}
