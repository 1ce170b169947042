package nofollow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// The limits of a Scan.
const (
	MaxDepth = 128
	MaxPath  = 4096
	MaxNodes = 2_000_000
)

// Why a Scan leaves a folder out, or gives up.
var (
	ErrDeep    = fmt.Errorf("deeper than %d folders or %d bytes", MaxDepth, MaxPath)
	ErrTooMany = fmt.Errorf("more than %d files", MaxNodes)
)

// Node is a file as a Scan saw it.
type Node struct {
	Name string
	Stat
	// Kids are sorted by name.
	Kids []*Node
	// Err says why a folder could not be listed.
	Err error
}

// Kid returns the child of that name, or nil. A nil Node has none.
func (n *Node) Kid(name string) *Node {
	if n == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(n.Kids, name, func(k *Node, name string) int { return strings.Compare(k.Name, name) })
	if !found {
		return nil
	}
	return n.Kids[i]
}

// Find returns the node at rel beneath n, or nil.
func (n *Node) Find(rel string) *Node {
	if rel == "" {
		return n
	}
	dir, name := Split(rel)
	return n.Find(dir).Kid(name)
}

// Walk visits everything beneath n, whose path is rel, in order. It enters a folder if visit returns true.
func (n *Node) Walk(rel string, visit func(rel string, n *Node) bool) {
	for _, kid := range n.Kids {
		if rel := Join(rel, kid.Name); visit(rel, kid) {
			kid.Walk(rel, visit)
		}
	}
}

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

type scanner struct {
	workers WorkerPool
	enter   func(rel string) bool
	count   atomic.Int64
	pool    sync.Pool
}

// Scan lists everything beneath d, in the folders that enter accepts; nil accepts all.
func (d *Dir) Scan(ctx context.Context, enter func(rel string) bool) (*Node, error) {
	top, err := d.Sub("")
	if err != nil {
		return nil, err
	}
	s := &scanner{enter: enter, pool: sync.Pool{New: func() any { return new([16 << 10]byte) }}}
	s.workers, ctx = NewWorkerPool(ctx)
	root := &Node{Stat: Stat{Mode: fs.ModeDir | 0o700}}
	if err := s.workers.Run(func() error { return s.scan(ctx, top, root, "", 0) }); err != nil {
		return nil, fmt.Errorf("list %s: %w", d.path, err)
	}
	return root, root.Err
}

func (s *scanner) scan(ctx context.Context, d *Dir, node *Node, rel string, depth int) error {
	defer d.Close()
	if err := ctx.Err(); err != nil {
		return err
	}
	buf := s.pool.Get().(*[16 << 10]byte)
	names, err := d.names(buf[:], MaxNodes)
	s.pool.Put(buf)
	if s.count.Add(int64(len(names))) > MaxNodes {
		return ErrTooMany
	}
	if err != nil {
		node.Err = err
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	nodes := make([]Node, len(names))
	node.Kids = make([]*Node, 0, len(names))
	for i, name := range names {
		st, err := d.Lstat(name)
		if IsMissing(err) {
			continue
		} else if err != nil {
			node.Kids, node.Err = nil, err
			return nil
		}
		nodes[i] = Node{Name: name, Stat: st}
		node.Kids = append(node.Kids, &nodes[i])
	}
	for _, kid := range node.Kids {
		if !kid.Mode.IsDir() {
			continue
		}
		rel := Join(rel, kid.Name)
		if s.enter != nil && !s.enter(rel) {
			continue
		}
		if depth >= MaxDepth || len(rel) > MaxPath-256 {
			kid.Err = ErrDeep
			continue
		}
		sub, err := d.child(kid.Name)
		if err != nil {
			kid.Err = err
			continue
		}
		if err := s.workers.Do(func() error { return s.scan(ctx, sub, kid, rel, depth+1) }); err != nil {
			return err
		}
	}
	return nil
}

// Names lists d in no order.
func (d *Dir) Names() ([]string, error) {
	fresh, err := d.Sub("")
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	names, err := fresh.names(make([]byte, 8<<10), MaxNodes)
	if len(names) > MaxNodes {
		err = errors.Join(err, ErrTooMany)
	}
	return names, err
}

// names reads on from d's position, and stops soon after limit.
func (d *Dir) names(buf []byte, limit int) (names []string, err error) {
	for len(names) <= limit {
		var n int
		if err := retry(func() (err error) { n, err = unix.ReadDirent(d.fd, buf); return err }); err != nil || n <= 0 {
			return names, d.fail("list", "", err)
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
	return names, nil
}
