package nofollow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// The limits of a Scan.
const (
	MaxDepth = 128
	MaxPath  = 4096
	MaxNodes = 2_000_000
)

// maxName is room for one more name in a path, with its slash.
const maxName = 256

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

// direntBuffer receives a folder's entries from the kernel.
type direntBuffer [16 << 10]byte

// scanner is one call of Scan.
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
	s := &scanner{enter: enter, pool: sync.Pool{New: func() any { return new(direntBuffer) }}}
	s.workers, ctx = NewWorkerPool(ctx)
	root := &Node{Stat: Stat{Mode: fs.ModeDir | 0o700}}
	if err := s.workers.Run(func() error { return s.scan(ctx, top, root, "", 0) }); err != nil {
		return nil, fmt.Errorf("list %s: %w", d.path, err)
	}
	return root, root.Err
}

// scan fills in node from the folder d, and closes d.
func (s *scanner) scan(ctx context.Context, d *Dir, node *Node, rel string, depth int) error {
	defer d.Close()
	if err := ctx.Err(); err != nil {
		return err
	}
	buf := s.pool.Get().(*direntBuffer)
	names, err := d.names(buf[:])
	s.pool.Put(buf)
	if s.count.Add(int64(len(names))) > MaxNodes {
		return ErrTooMany
	}
	if err != nil {
		node.Err = err
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names) // A folder that changes meanwhile can list a name twice.
	nodes := make([]Node, len(names))
	node.Kids = make([]*Node, 0, len(names))
	for i, name := range names {
		st, err := d.Lstat(name)
		if IsMissing(err) {
			continue
		}
		if err != nil {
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
		if depth >= MaxDepth || len(rel) > MaxPath-maxName {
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
	names, err := fresh.names(make([]byte, 8<<10))
	if len(names) > MaxNodes {
		err = errors.Join(err, ErrTooMany)
	}
	return names, err
}

// names lists d from its current position. It stops soon after MaxNodes.
func (d *Dir) names(buf []byte) (names []string, err error) {
	for len(names) <= MaxNodes {
		var n int
		err := retry(func() (err error) {
			n, err = unix.ReadDirent(d.fd, buf)
			return err
		})
		if err != nil || n <= 0 {
			return names, d.fail("list", "", err)
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
	return names, nil
}

// ScanAt is Scan for the file or folder at rel.
func (d *Dir) ScanAt(ctx context.Context, rel string) (*Node, error) {
	st, err := d.Lstat(rel)
	if err != nil {
		return nil, err
	}
	node := &Node{}
	if st.Mode.IsDir() {
		sub, err := d.Sub(rel)
		if err != nil {
			return nil, err
		}
		defer sub.Close()
		if node, err = sub.Scan(ctx, nil); err != nil {
			return nil, err
		}
	}
	_, node.Name = Split(rel)
	node.Stat = st
	return node, nil
}
