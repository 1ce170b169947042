package batch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/termtext"
)

// view shows a batch on stderr: a line for each result, and on a terminal a table of what runs beneath those lines.
// Its methods may be called from any goroutine.
type view struct {
	out       *os.File
	style     termtext.Style
	entries   int
	nameWidth int
	closed    chan struct{}

	mu    sync.Mutex
	ended tally
	rows  []*row
	// table is nil unless the terminal can redraw.
	table *table
	// printed has the warnings and hints that were shown, since many entries get the same ones.
	printed map[string]bool
}

// newView returns a view with no table if the results are piped: a redraw would erase what their reader prints.
func newView(out *os.File, entries []entry, earlier tally, piped bool) *view {
	const maxNameWidth = 32
	v := &view{
		out:       out,
		style:     termtext.StyleFor(out),
		entries:   len(entries),
		nameWidth: len("NAME"),
		closed:    make(chan struct{}),
		ended:     earlier,
		printed:   map[string]bool{},
	}
	for _, e := range entries {
		v.nameWidth = max(v.nameWidth, min(ansi.StringWidth(e.name), maxNameWidth))
	}
	if earlier.sum() > 0 {
		note := fmt.Sprintf("%d of %d finished earlier", earlier.sum(), len(entries))
		if earlier.failed > 0 {
			note += fmt.Sprintf("; --retry-failed runs the %d that failed again", earlier.failed)
		}
		v.print(v.style.Cyan("note: ") + note)
	}
	if termtext.IsTerminal(out) && os.Getenv("TERM") != "dumb" && !piped {
		v.table = &table{out: out}
		go v.keepDrawing()
	}
	return v
}

// keepDrawing draws the table afresh until the view is closed.
func (v *view) keepDrawing() {
	const interval = 200 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	suspended := catchSuspend()
	for {
		select {
		case <-v.closed:
			return
		case <-suspended:
			v.suspend()
		case <-ticker.C:
			v.redraw()
		}
	}
}

func (v *view) redraw() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.print()
}

func (v *view) suspend() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.table != nil {
		v.table.suspend()
	}
}

// print writes lines that stay, and the table beneath them. It needs the lock.
func (v *view) print(lines ...string) {
	if v.table != nil {
		v.table.draw(lines, v.tableRows(), v.style.Dim(v.progress()))
		return
	}
	for _, line := range lines {
		fmt.Fprintln(v.out, line)
	}
}

// printOnce is print for a text that other entries may have too. It reports whether the text was new, and needs the lock.
func (v *view) printOnce(prefix, text string) bool {
	if text == "" || v.printed[text] {
		return false
	}
	v.printed[text] = true
	v.print(prefix + text)
	return true
}

func (v *view) tableRows() []string {
	const layout = "%s  %-12s  %7s  %s"
	lines := []string{v.style.Dim(fmt.Sprintf(layout, v.padded("NAME"), "SESSION", "TIME", "DOING"))}
	for _, r := range v.rows {
		lines = append(lines, fmt.Sprintf(layout, v.padded(r.name), r.session, time.Since(r.began).Truncate(time.Second), r.doing))
	}
	return lines
}

func (v *view) padded(name string) string {
	return name + strings.Repeat(" ", max(v.nameWidth-ansi.StringWidth(name), 0))
}

func (v *view) progress() string {
	waiting := v.entries - v.ended.sum() - len(v.rows)
	return fmt.Sprintf("%d running, %d waiting, %s", len(v.rows), waiting, v.ended)
}

func (v *view) begin(name string) *row {
	v.mu.Lock()
	defer v.mu.Unlock()
	r := &row{view: v, name: name, doing: "starting", began: time.Now(), printed: map[string]int{}}
	v.rows = append(v.rows, r)
	return r
}

func (v *view) end(r *row, res result) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.rows = slices.DeleteFunc(v.rows, func(other *row) bool { return other == r })
	v.ended.count(res)
	var verdict string
	switch {
	case res.ExitCode == 0:
		verdict = v.style.Green("ok        ")
	case !res.Unfinished:
		verdict = v.style.Red("failed    ")
	default:
		verdict = v.style.Yellow("unfinished")
	}
	took := time.Since(r.began).Round(100 * time.Millisecond)
	line := fmt.Sprintf("%s  %s  %-12s  %7s  %s", verdict, v.padded(r.name), cmp.Or(res.SessionID, "-"), took, describe(res))
	v.print(strings.TrimRight(line, " "))
	if res.Error != nil {
		v.printOnce("            ", termtext.Line(res.Error.Hint))
	}
}

// describe says in a few words what an entry came to.
func describe(res result) string {
	var facts []string
	if res.Error != nil {
		facts = append(facts, termtext.Short(res.Error.Message, 300))
	}
	if len(res.Changes) > 0 {
		facts = append(facts, termtext.Count(len(res.Changes), "file")+" changed")
	}
	if res.Check != nil && res.Check.Passed {
		facts = append(facts, "check passed")
	}
	if said := lastLine(res.Response); said != "" {
		facts = append(facts, termtext.Short(said, 60))
	}
	return strings.Join(facts, "; ")
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
}

// close takes the table away, and prints and returns the totals.
func (v *view) close() tally {
	close(v.closed)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.table != nil {
		v.table.erase()
		v.table = nil
	}
	v.ended.unfinished += v.entries - v.ended.sum() // These never began.
	v.print(v.style.Bold(v.ended.String()))
	return v.ended
}
