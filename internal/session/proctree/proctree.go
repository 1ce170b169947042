// Package proctree puts a journal's programs together as trees. It runs on the host, and distrusts the records: they
// may come in any order, or name programs that have none. It escapes nothing.
package proctree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// maxChain is deeper than any honest tree.
const maxChain = 100

// Node is a program.
type Node struct {
	event.Process
	// Above is the program that started this one, or nil.
	Above *Node
	Below []*Node
}

// Forest holds the programs of a session. The zero value is ready.
type Forest struct {
	// Roots are the programs that the guest started, and those whose origin is not known.
	Roots []*Node
	// Omitted counts the programs that the journal had no room for.
	Omitted int
	// byID has the programs of the present container.
	byID map[int]*Node
}

// Add takes any event, in the journal's order.
func (f *Forest) Add(e event.Event) {
	if e.Container != nil && e.Container.State == event.ContainerStart {
		f.byID = nil // Each container numbers its programs anew.
		return
	}
	p := e.Process
	if p == nil {
		return
	}
	if p.Omitted > 0 {
		f.Omitted += p.Omitted
	} else if p.ID > 0 {
		f.addProgram(*p)
	}
}

func (f *Forest) addProgram(p event.Process) {
	node := f.Find(event.Caller{ID: p.ID})
	// A node has no ID until its record comes. A second record of the same program is ignored.
	if node.ID != 0 {
		return
	}
	node.Process = p
	// Only a program that has its record already can be above, so there are no cycles.
	above := f.byID[p.From]
	if above != nil && above != node && above.ID != 0 {
		node.Above = above
		above.Below = append(above.Below, node)
		return
	}
	f.Roots = append(f.Roots, node)
}

// Find returns the program that an event's caller names, or nil if it names none. Call it before later events are added,
// since the next container uses the same numbers. If the program's record comes later, it fills the same Node.
func (f *Forest) Find(caller event.Caller) *Node {
	if caller.ID == 0 {
		return nil
	}
	if f.byID == nil {
		f.byID = map[int]*Node{}
	}
	if f.byID[caller.ID] == nil {
		f.byID[caller.ID] = &Node{Process: event.Process{PID: caller.PID, Argv: []string{caller.Program}}}
	}
	return f.byID[caller.ID]
}

// Chain returns the programs that led to n, ending with n. That of nil is empty.
func (n *Node) Chain() (chain []*Node) {
	for ; n != nil && len(chain) < maxChain; n = n.Above {
		chain = append(chain, n)
	}
	slices.Reverse(chain)
	return chain
}

// Name is the program's name, without its folder.
func (n *Node) Name() string {
	if len(n.Argv) == 0 {
		return wire.ProgramName(n.Path, "")
	}
	return wire.ProgramName(n.Path, n.Argv[0])
}

// CommandLine is a program's words, for a person to read.
func CommandLine(p event.Process) string {
	line := cmp.Or(strings.Join(p.Argv, " "), p.Path)
	switch {
	case p.Unreadable:
		return "(a program that cannot be read)"
	case p.Cut:
		return line + " […]"
	}
	return line
}
