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

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// tally counts entries by how they ended.
type tally struct{ passed, failed, unfinished int }

func (t *tally) count(res result) {
	switch {
	case res.ExitCode == 0:
		t.passed++
	case !res.Unfinished:
		t.failed++
	default:
		t.unfinished++
	}
}

func (t tally) sum() int { return t.passed + t.failed + t.unfinished }

func (t tally) String() string {
	text := fmt.Sprintf("%d ok, %d failed", t.passed, t.failed)
	if t.unfinished > 0 {
		text += fmt.Sprintf(", %d unfinished", t.unfinished)
	}
	return text
}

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
	// told has the warnings and hints that were shown, since many entries get the same ones.
	told map[string]bool
}

// row is an entry that is running. The view's lock guards it.
type row struct {
	view                 *view
	name, session, doing string
	began                time.Time
	// told counts the lines of each label that it has printed.
	told map[string]int
}

// newView returns a view with no table if the results are piped: a redraw would erase what their reader prints.
func newView(out *os.File, entries []entry, earlier tally, piped bool) *view {
	const maxNameWidth = 32
	v := &view{out: out, style: termtext.StyleFor(out), entries: len(entries), ended: earlier, closed: make(chan struct{}), told: map[string]bool{}}
	v.nameWidth = len("NAME")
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
	if text == "" || v.told[text] {
		return false
	}
	v.told[text] = true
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
	r := &row{view: v, name: name, doing: "starting", began: time.Now(), told: map[string]int{}}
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

// show is the event.Sink of the row's session.
func (r *row) show(e event.Event) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	switch {
	case e.Profile != nil:
		r.session = e.Profile.Session
	case e.Tool != nil && e.Tool.Phase == event.PhaseCall:
		r.doing = termtext.Short(e.Tool.Name+" "+e.Tool.Subject, 200)
	case e.Message != nil && e.Message.Role == event.RoleWarning:
		r.doing = termtext.Short(e.Message.Text, 200)
		r.tell("warning", termtext.Short(e.Message.Text, 500))
	case e.Message != nil && e.Message.Role != event.RoleNotice:
		r.doing = "the model is at work"
	case e.Network != nil && !e.Network.Allowed:
		r.tell("refused", termtext.Short(e.Network.Explain(), 300))
	}
}

// tell prints a line about the row, but only so many with one label, so that no entry crowds out the others. It needs
// the lock.
func (r *row) tell(label, text string) {
	const maxTold = 10
	prefix := r.view.style.Yellow(label+": ") + r.name + ": "
	if r.told[label] == maxTold || !r.view.printOnce(prefix, text) {
		return
	}
	r.told[label]++
	if r.told[label] == maxTold {
		r.view.print(prefix + "any more of these are only in `sandbox logs`")
	}
}

func (r *row) setDoing(text string) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	r.doing = cmp.Or(text, r.doing)
}

// Write takes the progress of the row's clone, pull, build or set-up.
func (r *row) Write(data []byte) (int, error) {
	r.setDoing(termtext.Short(lastLine(string(data)), 200))
	return len(data), nil
}
