package engine

import (
	"context"
	"time"
)

const (
	// StartTimeout bounds the requests that create and start a container on Docker, Podman or containerd.
	StartTimeout = 2 * time.Minute
	// StderrTimeout is how long the last of a process's stderr is awaited once the process has ended.
	StderrTimeout = 200 * time.Millisecond
	// OOMWindow is how soon after a kill for memory a container must end, for that to count as the cause. An earlier
	// kill was of a child process.
	OOMWindow = 5 * time.Second
	// cleanupTimeout bounds the work under Detach.
	cleanupTimeout = 15 * time.Second
)

// ExitKilled is the exit code of a process that SIGKILL has ended.
const ExitKilled = 128 + 9

// Detach returns a context for cleaning up, which outlives ctx but not for long.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
