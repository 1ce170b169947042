package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

// level is how much a finding matters, spelled as it is shown.
type level string

const (
	fine     level = "ok"
	notFound level = "-"
	warning  level = "warning"
	// problem stops a run.
	problem level = "problem"
)

// report writes each finding as it is made.
type report struct {
	w        io.Writer
	style    termtext.Style
	problems int
}

// add prints a finding. The lines after the first are indented, and those that are empty are left out.
func (r *report) add(l level, subject string, lines ...string) {
	colours := map[level]func(string) string{fine: r.style.Green, notFound: r.style.Dim, warning: r.style.Yellow, problem: r.style.Red}
	if l == problem {
		r.problems++
	}
	const levelWidth, subjectWidth = 8, 11
	margin := colours[l](fmt.Sprintf("%-*s", levelWidth, l)) + fmt.Sprintf(" %-*s", subjectWidth, subject)
	for line := range strings.SplitSeq(termtext.Escape(strings.Join(lines, "\n")), "\n") {
		if line != "" {
			fmt.Fprintln(r.w, margin, line)
			margin = strings.Repeat(" ", levelWidth+1+subjectWidth)
		}
	}
}

func (r *report) failure(l level, subject string, err error) {
	_, hint := fault.Describe(err)
	r.add(l, subject, fault.Message(err), fix(hint))
}

func fix(hint string) string {
	// A hint to run this very command is of no use here.
	if hint == "" || strings.Contains(hint, "sandbox doctor") {
		return ""
	}
	return "fix: " + hint
}

func (r *report) conclude() error {
	switch r.problems {
	case 0:
		_, err := fmt.Fprintln(r.w, "\nReady to run.")
		return err
	case 1:
		fmt.Fprintln(r.w, "\n1 problem stops a run.")
	default:
		fmt.Fprintf(r.w, "\n%d problems stop a run.\n", r.problems)
	}
	return fault.Exit(1)
}
