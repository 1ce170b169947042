package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// The lines that are shown of a finished call. The journal has the rest.
const (
	modelHead, modelTail = 3, 7
	userHead, userTail   = 100, 100
	maxDiffRows          = 24
	maxErrorRows         = 6
	maxLiveLines         = 6
)

// call is a tool call that has no result yet.
type call struct {
	event.Tool
	output  fold
	refusal string
	// whole is the start of the output, for Unfold.
	whole strings.Builder
}

func (t *Transcript) find(id string) *call {
	if i := slices.IndexFunc(t.calls, func(c *call) bool { return c.ID == id }); i >= 0 {
		return t.calls[i]
	}
	return nil
}

func (t *Transcript) begin(tool event.Tool) {
	// The commands that look after jobs print their own results.
	if tool.ByUser && strings.Contains(tool.Name, "_job") {
		return
	}
	t.endAnswer()
	c := &call{Tool: tool, output: fold{maxHead: modelHead, maxTail: modelTail}}
	if tool.ByUser {
		c.output = fold{maxHead: userHead, maxTail: userTail}
	}
	c.Subject = cmp.Or(tool.Subject, string(tool.Args))
	c.Args = nil // They can be large, and the call is kept for Unfold.
	t.calls = append(t.calls, c)
}

func (t *Transcript) output(o event.Output) {
	if c := t.find(o.ToolID); c != nil && o.Job == 0 {
		c.output.write(o.Text)
		c.keep(o.Text)
	}
}

func (t *Transcript) decided(a event.Approval) {
	if c := t.find(a.ToolID); c != nil && !a.Allowed {
		c.refusal = "Refused"
		if a.Reason != "" {
			c.refusal += ": " + a.Reason
		}
	}
}

func (t *Transcript) header(c *call, bullet string) string {
	subject := c.Subject
	if c.Name != "run_shell_command" && t.folder != "" {
		subject = strings.ReplaceAll(subject, t.folder+"/", "")
	}
	label := termtext.Short(cmp.Or(labels[c.Name], c.Name), 80)
	twoRows := 2 * max(t.width, 20)
	return bullet + " " + t.style.Bold(label) + " " + termtext.Short(subject, twoRows)
}

// labels has the words that the screen shows for our own tools.
var labels = map[string]string{
	"run_shell_command": "Shell",
	"read_file":         "Read",
	"read_many_files":   "Read",
	"write_file":        "Create",
	"replace":           "Edit",
	"list_directory":    "List",
	"glob":              "Find",
	"grep_search":       "Grep",
	"web_fetch":         "Fetch",
	"google_web_search": "Search",
	"save_memory":       "Remember",
	"list_jobs":         "List jobs",
	"read_job":          "Read",
	"stop_job":          "Stop",
}

func (t *Transcript) running(c *call, height int) []string {
	rows := []string{t.header(c, t.style.Yellow("●"))}
	for _, line := range c.output.last(min(height-1, maxLiveLines)) {
		rows = append(rows, t.style.Dim("  │ "+layout.Rows(line, t.width-4)[0]))
	}
	return rows
}

func (t *Transcript) end(result event.Tool) {
	c := t.find(result.ID)
	if c == nil {
		return
	}
	t.calls = slices.DeleteFunc(t.calls, func(other *call) bool { return other == c })
	t.results++
	if c.Name == "write_file" && result.Diff != "" && !strings.HasPrefix(result.Diff, "--- /dev/null\n") {
		c.Name = "replace" // An overwrite is shown as the edit that it is.
	}
	t.keepFinished(c, result)
	t.paragraph(t.resultRows(c, result))
	t.shownDiff = ""
}

// resultRows shows a call that has finished: its header, its output, and its failure or its diff.
func (t *Transcript) resultRows(c *call, result event.Tool) []string {
	failure := cmp.Or(c.refusal, result.Error)
	if result.ExitCode != nil && *result.ExitCode != 0 {
		failure = fmt.Sprint("Exit code ", *result.ExitCode)
	}
	bullet := t.style.Green("●")
	if failure != "" {
		bullet = t.style.Red("●")
	}
	rows := layout.Hang("", "  ", layout.Wrap(t.header(c, bullet)+t.measure(c, result), t.width-2))
	rows = append(rows, t.outputRows(&c.output)...)
	switch {
	case failure != "":
		rows = append(rows, t.footer(t.style.Red, failure)...)
	case result.Diff != "" && result.Diff != t.shownDiff:
		_, hunks, _ := strings.Cut(result.Diff, "\n@@")
		rows = append(rows, t.diff("@@"+hunks)...)
	}
	if remarks := remarksOf(result); remarks != "" {
		rows = append(rows, t.footer(t.style.Yellow, remarks)...)
	}
	return rows
}

// remarksOf returns what a command's result says after its output: that it was stopped, met a limit or left a job.
func remarksOf(result event.Tool) string {
	if result.Name != "run_shell_command" {
		return ""
	}
	// The remarks follow the exit code. A command that has none has them on its last line.
	text := "\n" + strings.TrimSpace(result.Output)
	mark := "\n"
	if result.ExitCode != nil {
		mark = fmt.Sprint("\nExit code: ", *result.ExitCode)
	}
	i := strings.LastIndex(text, mark)
	if i < 0 {
		return ""
	}
	// A sentence that starts with "Use" is advice for the model.
	remarks, _, _ := strings.Cut(text[i+len(mark):], " Use ")
	return strings.TrimSpace(remarks)
}

// measure says how much a call read or wrote.
func (t *Transcript) measure(c *call, result event.Tool) string {
	switch {
	case result.Diff != "":
		return "  " + console.DiffSize(t.style, result.Diff)
	case result.Output == "" || c.Name == "run_shell_command" || c.Name == "save_memory":
		return ""
	default:
		return t.style.Dim("  " + termtext.Count(strings.Count(strings.TrimSpace(result.Output), "\n")+1, "line"))
	}
}

func (t *Transcript) outputRows(f *fold) []string {
	var rows []string
	show := func(lines []string) {
		for _, line := range lines {
			rows = append(rows, layout.Rows(line, t.width-4)...)
		}
	}
	head, skipped, tail := f.all()
	show(head)
	if skipped > 0 {
		rows = append(rows, t.folded(skipped))
	}
	show(tail)
	return layout.Indent(t.style.Dim("  │ "), rows)
}

func (t *Transcript) folded(lines int) string {
	return t.style.Dim("… " + termtext.Count(lines, "more line") + " (Ctrl-O or /logs)")
}

func (t *Transcript) diff(diff string) []string {
	var rows []string
	left := strings.Count(diff, "\n")
	for line := range strings.Lines(diff) {
		if len(rows) >= maxDiffRows && left > 1 {
			rows = append(rows, t.folded(left))
			break
		}
		rows = append(rows, layout.Diff(t.style, shorten(line), t.width-4)...)
		left--
	}
	return layout.Indent(t.style.Dim("  │ "), rows)
}

func (t *Transcript) footer(colour func(string) string, text string) []string {
	rows := layout.Prose(shorten(strings.TrimSpace(text)), t.width-4)
	return layout.Hang(t.style.Dim("  └ "), "    ", layout.Paint(colour, rows[:min(len(rows), maxErrorRows)]))
}
