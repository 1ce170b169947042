package nofollow

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// WorkerPool spreads the folders of a recursive job over more workers than processors, since some wait for the disk.
type WorkerPool struct{ group *errgroup.Group }

// NewWorkerPool returns a WorkerPool, and a context that ends with its first error.
func NewWorkerPool(ctx context.Context) (WorkerPool, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(4*runtime.GOMAXPROCS(0), 16))
	return WorkerPool{group}, ctx
}

// Do hands job to an idle worker, or else does it now, so that the open folders stay few.
func (p WorkerPool) Do(job func() error) error {
	if p.group.TryGo(job) {
		return nil
	}
	return job()
}

// Run starts the first job and waits for all that follow from it.
func (p WorkerPool) Run(job func() error) error {
	p.group.Go(job)
	return p.group.Wait()
}
