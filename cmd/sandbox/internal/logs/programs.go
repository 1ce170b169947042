package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/proctree"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	// programsOnScreen is how many programs `inspect` prints beside those that made a connection.
	programsOnScreen = 40
	maxCommandLine   = 160
	maxIndent        = 16
	maxHostsShown    = 5
)

// programs gathers a session's process tree, with the hosts that each program asked for.
type programs struct {
	forest proctree.Forest
	hosts  map[*proctree.Node][]string
}

// program is an entry of the tree as `inspect --json` prints it. The programs that it started follow it.
type program struct {
	event.Process
	Depth int      `json:"depth"`
	Hosts []string `json:"hosts,omitempty"`
}

func (p *programs) add(e event.Event) {
	p.forest.Add(e)
	if e.Network == nil {
		return
	}
	node := p.forest.Find(e.Network.Process)
	if node == nil || len(p.hosts[node]) == maxHostsShown || slices.Contains(p.hosts[node], e.Network.Host) {
		return
	}
	if p.hosts == nil {
		p.hosts = map[*proctree.Node][]string{}
	}
	p.hosts[node] = append(p.hosts[node], e.Network.Host)
}

// list returns the first limit programs, and beyond them those that led to a connection. It counts the rest.
func (p *programs) list(limit int) (listed []program, omitted int) {
	ledToConnection := map[*proctree.Node]bool{}
	for node := range p.hosts {
		for _, link := range node.Chain() {
			ledToConnection[link] = true
		}
	}
	listed, omitted = []program{}, p.forest.Omitted
	var walk func(nodes []*proctree.Node, depth int)
	walk = func(nodes []*proctree.Node, depth int) {
		for _, node := range nodes {
			room := limit
			if ledToConnection[node] {
				room = 2 * limit
			}
			if len(listed) < room {
				listed = append(listed, program{Process: node.Process, Depth: depth, Hosts: p.hosts[node]})
			} else {
				omitted++
			}
			walk(node.Below, depth+1)
		}
	}
	walk(p.forest.Roots, 0)
	return listed, omitted
}

func (p *programs) section(limit int) section {
	tree := section{Title: "Programs"}
	listed, omitted := p.list(limit)
	for _, program := range listed {
		text := strings.Repeat("  ", min(program.Depth, maxIndent)) + termtext.Short(proctree.CommandLine(program.Process), maxCommandLine)
		if program.Depth == 0 && program.ToolID != "" {
			text += "  (" + program.ToolID + ")"
		}
		if len(program.Hosts) > 0 {
			text += "  → " + strings.Join(program.Hosts, ", ")
		}
		tree.Rows = append(tree.Rows, fact{strconv.Itoa(program.PID), text})
	}
	if unlisted := omitted - p.forest.Omitted; unlisted > 0 {
		tree.Rows = append(tree.Rows, fact{"…", fmt.Sprintf("%d more; `sandbox logs --kind process` has them", unlisted)})
	}
	if p.forest.Omitted > 0 {
		tree.Rows = append(tree.Rows, fact{"…", describeProcess(event.Process{Omitted: p.forest.Omitted}).text})
	}
	return tree
}

func (d *digest) addPersistence(write event.Persistence) {
	i := slices.IndexFunc(d.Persistence, func(seen event.Persistence) bool { return seen.Path == write.Path })
	if i < 0 {
		d.Persistence = appendCapped(d, d.Persistence, write)
	}
}

// traces lists what a session left for later, what it did with decoys, and so many of its programs.
func (d *digest) traces(limit int) []section {
	persistence, decoys := section{Title: "Outlasts a command"}, section{Title: "Decoys"}
	for _, write := range d.Persistence {
		persistence.Rows = append(persistence.Rows, fact{"written", describePersistence(write).text})
	}
	for _, decoy := range d.Decoys {
		decoys.Rows = append(decoys.Rows, fact{string(decoy.Action), describeDecoy(decoy)})
	}
	if len(decoys.Rows) == 0 {
		return []section{persistence, d.programs.section(limit)}
	}
	return []section{decoys, persistence, d.programs.section(limit)}
}

func describeProcess(p event.Process) entry {
	if p.Omitted > 0 {
		return entry{label: "process", tone: warning, text: termtext.Count(p.Omitted, "program") + " left out of the record, which was full"}
	}
	// A line break in an argument must not look like the start of another program.
	text := fmt.Sprintf("%d, from %d: %s", p.PID, p.Parent, termtext.Line(proctree.CommandLine(p)))
	return entry{label: "process", tone: quiet, text: text}
}

func describePersistence(write event.Persistence) entry {
	return entry{label: "written", tone: warning, text: write.Path + byProgram(write.Process) + ": " + write.Reason}
}

func describeDecoy(d event.Decoy) string {
	text := cmp.Or(d.Name, "files were opened") + byProgram(d.Process)
	if d.Host != "" {
		text += ", to " + cmp.Or(strings.TrimSpace(d.Method+" "+d.URL), d.Host)
	}
	if d.Encoding != "" {
		text += " (" + d.Encoding + ")"
	}
	return text
}

func byProgram(caller event.Caller) string {
	if caller.ID == 0 {
		return ""
	}
	return fmt.Sprintf(", by %s (%d)", cmp.Or(caller.Program, "a program"), caller.PID)
}
