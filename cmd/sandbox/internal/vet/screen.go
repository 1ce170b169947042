package vet

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/session/proctree"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox"
)

// A report takes at most screenLines, which leaves a small terminal room for the prompt.
const (
	screenLines   = 23
	commandsShown = 3
	gapsShown     = 3
	labelWidth    = 8
)

var verbs = map[kind]string{kindSent: "sent", kindRead: "read", kindPersistence: "wrote", kindHost: "tried", kindRiskyFile: "holds"}

// Summary counts the findings.
func (r *report) Summary() string {
	found := map[severity]int{}
	for _, f := range r.Findings {
		found[f.Severity]++
	}
	var counts []string
	for _, s := range severities {
		if found[s] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", found[s], s))
		}
	}
	text := "No findings"
	if len(counts) > 0 {
		text = termtext.Count(len(r.Findings), "finding") + " (" + strings.Join(counts, ", ") + ")"
	}
	if !r.Complete {
		text += ", from an incomplete run"
	}
	return text
}

func statusOf(c sandbox.VetCommand) string {
	if c.ExitCode == nil {
		return "ended"
	}
	return fmt.Sprint("exit ", *c.ExitCode)
}

// screen returns the report for a terminal of so many columns.
func (r *report) screen(style termtext.Style, width int) string {
	p := printer{style: style, width: width}
	head, foot := p.head(r), p.foot(r)
	const blankAndCount = 2 // the empty line above the findings, and the line that counts those left out
	body := p.findings(r.Findings, screenLines-len(head)-len(foot)-blankAndCount)
	if len(body) > 0 {
		head = append(head, "")
	}
	return strings.Join(slices.Concat(head, body, foot), "\n") + "\n"
}

// printer makes the lines of a report.
type printer struct {
	style termtext.Style
	width int
}

// textWidth is the room beside a label. The last column stays free.
func (p printer) textWidth() int { return p.width - labelWidth - 1 }

func (p printer) row(label, text string) string {
	return fmt.Sprintf("%-*s%s", labelWidth, label+" ", termtext.Short(text, p.textWidth()))
}

// head has the summary and the commands.
func (p printer) head(r *report) []string {
	lines := []string{p.style.Bold(termtext.Short(r.Summary()+": "+r.Source, p.width))}
	commands, more := console.FirstFew(r.Commands, commandsShown)
	for _, c := range commands {
		lines = append(lines, p.style.Dim(p.row(statusOf(c), c.Command)))
	}
	if more > 0 {
		lines = append(lines, p.style.Dim(p.row("", fmt.Sprintf("and %d more", more))))
	}
	return lines
}

// foot has the gaps and the caveat.
func (p printer) foot(r *report) []string {
	var lines []string
	gaps, more := console.FirstFew(r.Gaps, gapsShown)
	for _, gap := range gaps {
		lines = append(lines, p.style.Yellow(p.row("gap", gap)))
	}
	if more > 0 {
		lines = append(lines, p.style.Yellow(p.row("", fmt.Sprintf("and %d more, which --json lists", more))))
	}
	return append(lines, "", termtext.Short(caveat, p.width), "`sandbox inspect "+r.SessionID+"` has the record.")
}

// findings shows as many as fit in room lines, each program's above a line that names it. One more line counts the rest.
func (p printer) findings(findings []finding, room int) []string {
	var lines []string
	left := len(findings)
	for _, group := range byProgram(findings) {
		free := room - len(lines) - 1 // One line is kept for the program.
		if free <= 0 {
			break
		}
		shown, _ := console.FirstFew(alike(group), free)
		for _, like := range shown {
			lines = append(lines, p.findingRow(like))
			left -= len(like)
		}
		if by := culprit(group[0], p.textWidth()); by != "" {
			lines = append(lines, p.style.Dim(p.row("", by)))
		}
	}
	if left > 0 {
		lines = append(lines, p.row("", fmt.Sprintf("and %d more, which --json and --html list", left)))
	}
	return lines
}

func (p printer) findingRow(like []finding) string {
	row := p.row(string(like[0].Severity), describe(like))
	switch like[0].Severity {
	case high:
		return p.style.Red(row)
	case medium:
		return p.style.Yellow(row)
	default:
		return row
	}
}

// byProgram groups findings by who caused them. The group with the gravest comes first.
func byProgram(findings []finding) [][]finding {
	return groupBy(findings, func(f finding) *proctree.Node { return f.by })
}

// alike groups the findings that one line can tell.
func alike(findings []finding) [][]finding {
	type key struct {
		severity severity
		kind     kind
		detail   string
	}
	return groupBy(findings, func(f finding) key { return key{f.Severity, f.Kind, f.Detail} })
}

func groupBy[K comparable](findings []finding, keyOf func(finding) K) (groups [][]finding) {
	indexOf := map[K]int{}
	for _, f := range findings {
		key := keyOf(f)
		if _, seen := indexOf[key]; !seen {
			indexOf[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexOf[key]] = append(groups[indexOf[key]], f)
	}
	return groups
}

func describe(like []finding) string {
	const maxNamed = 3
	named, more := console.FirstFew(like, maxNamed)
	var subjects []string
	for _, f := range named {
		subjects = append(subjects, termtext.Short(f.Subject, 70))
	}
	text := verbs[like[0].Kind] + " " + strings.Join(subjects, ", ")
	if more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if like[0].Detail != "" {
		text += ": " + like[0].Detail
	}
	return text
}

// culprit names a finding's package and programs. A chain that is too wide loses its start.
func culprit(f finding, width int) string {
	if f.by == nil && f.Kind == kindRiskyFile {
		return ""
	}
	if f.by == nil {
		return "by a program that was not seen"
	}
	lead := "by "
	if f.Package != "" {
		lead += termtext.Short(f.Owner(), width/2) + ": "
	}
	var links []string
	for _, link := range chainOf(f.by) {
		links = append(links, termtext.Short(shortCommandLine(link), 30))
	}
	text := lead + strings.Join(links, " → ")
	for len(links) > 1 && utf8.RuneCountInString(text) > width {
		links = links[1:]
		text = lead + "… → " + strings.Join(links, " → ")
	}
	return text
}

// Owner names the package and its script.
func (f finding) Owner() string {
	if f.Script == "" {
		return "package " + f.Package
	}
	return "package " + f.Package + " (" + f.Script + ")"
}

// shortCommandLine is a program's name, and its first argument unless that is a flag.
func shortCommandLine(n *proctree.Node) string {
	if n.Unreadable {
		return "(unreadable)"
	}
	if len(n.Argv) < 2 || strings.HasPrefix(n.Argv[1], "-") {
		return n.Name()
	}
	return n.Name() + " " + path.Base(n.Argv[1])
}
