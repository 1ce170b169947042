// Package disk limits, from the host and by polling, how much a container's folders grow. The folders are hostile.
// It is no quota: a writer overshoots by what it manages between two looks, and a file that is deleted and still
// open is not counted.
package disk

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	interval = 200 * time.Millisecond
	// A walk of the folders is repeated after this many times its own length, so it takes a small share of one CPU.
	walkShare = 50
	// slack lets a command run, and delete files, after the limit was hit.
	slack = 1 << 20
	// quickWalk is the longest walk that is worth making at the end of a command without a reason.
	quickWalk = 10 * time.Millisecond
)

// Watch follows the size of some folders.
type Watch struct {
	limit   int64
	folders []string
	stop    context.CancelFunc
	done    chan struct{}
	// measured closes when the first walk is over.
	measured chan struct{}

	mu sync.Mutex
	// look walks the folders, and reports whether it got to their end. It is nil until the first walk is over.
	look     func() (walk, bool)
	exceeded func(used int64)
	first    walk
	last     walk
	// ceiling is the limit, or a little above the use at the last hit.
	ceiling int64
}

// walk is one measurement.
type walk struct {
	size int64
	// partial says that some folder could not be read.
	partial bool
	// free is what each folder's file system had left.
	free  []int64
	ended time.Time
	took  time.Duration
}

// Measure takes the folders' present size, in the background, as the point that growth counts from. A limit of zero
// is none.
func Measure(ctx context.Context, limit int64, folders []string) *Watch {
	ctx, stop := context.WithCancel(ctx)
	w := &Watch{limit: limit, ceiling: limit, folders: folders, stop: stop, done: make(chan struct{}), measured: make(chan struct{})}
	go func() {
		defer close(w.done)
		if limit > 0 {
			w.poll(ctx)
		}
	}()
	return w
}

func (w *Watch) poll(ctx context.Context) {
	look := func() (walk, bool) {
		began := time.Now()
		m := walk{free: w.free()}
		m.size, m.partial = size(ctx, w.folders)
		m.ended, m.took = time.Now(), time.Since(began)
		return m, ctx.Err() == nil
	}
	first, ok := look()
	if !ok {
		return
	}
	w.mu.Lock()
	w.first, w.last, w.look = first, first, look
	w.mu.Unlock()
	close(w.measured)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.check(math.MaxInt64)
		}
	}
}

// AwaitMeasure returns once the folders' size has been taken, or never will be.
func (w *Watch) AwaitMeasure() {
	select {
	case <-w.measured:
	case <-w.done:
	}
}

// Enforce has exceeded called each time that the growth passes the limit.
func (w *Watch) Enforce(exceeded func(used int64)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.exceeded = exceeded
}

// Check looks at once, if that is quick or the file system has shrunk enough to make a hit likely.
func (w *Watch) Check() { w.check(quickWalk) }

// check walks the folders if a walk is due and the last took less than quick, or if the limit has likely been hit.
func (w *Watch) check(quick time.Duration) {
	w.mu.Lock()
	if w.look == nil || w.exceeded == nil {
		w.mu.Unlock()
		return
	}
	look, last := w.look, w.last
	likely := w.used(last)+shrinkage(last.free, w.free()) > w.ceiling
	w.mu.Unlock()
	due := last.took < quick && time.Since(last.ended) > walkShare*last.took
	if !due && !likely {
		return
	}
	if m, ok := look(); ok {
		w.judge(m)
	}
}

// judge takes a new measurement, and calls exceeded if it is over the ceiling.
func (w *Watch) judge(m walk) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = m
	used := w.used(m)
	hit := used > w.ceiling
	if used <= w.limit {
		w.ceiling = w.limit
	} else if hit {
		w.ceiling = used + slack
	}
	if hit {
		w.exceeded(used)
	}
}

// used is the growth since the start. A container can hide files from the walk by taking our access to their folder away.
// Then the free space that the file system has lost counts instead, if that is more.
func (w *Watch) used(m walk) int64 {
	used := m.size - w.first.size
	if m.partial && !w.first.partial {
		return max(used, shrinkage(w.first.free, m.free))
	}
	return used
}

func (w *Watch) free() []int64 {
	free := make([]int64, len(w.folders))
	for i, folder := range w.folders {
		var fs unix.Statfs_t
		if unix.Statfs(folder, &fs) == nil {
			free[i] = int64(fs.Bfree * uint64(fs.Bsize))
		}
	}
	return free
}

// shrinkage is the most free space that any one folder's file system has lost.
func shrinkage(before, after []int64) (most int64) {
	for i := range before {
		most = max(most, before[i]-after[i])
	}
	return most
}

// Close ends the polling. It can be called twice.
func (w *Watch) Close() {
	w.stop()
	<-w.done
}
