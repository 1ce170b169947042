package vet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/proctree"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox"
)

const (
	maxFindings = 1000
	maxGaps     = 20

	caveat = "This is what one run showed. Code can wait, notice a sandbox, or hide from the trace."
)

// report is what `vet --json` prints. Scripts depend on it: fields may be added, never changed.
type report struct {
	SessionID string               `json:"session_id"`
	Source    string               `json:"source"`
	Commands  []sandbox.VetCommand `json:"commands"`
	// Findings has the gravest first.
	Findings []finding `json:"findings"`
	// Complete is false if nothing was run or traced, the install failed, or a command did not run to its end.
	Complete bool `json:"complete"`
	// Gaps says in words what the run could not show.
	Gaps []string `json:"gaps"`
}

type severity string

const (
	high   severity = "high"
	medium severity = "medium"
	low    severity = "low"
	// harmless is for what is no finding, and is never reported.
	harmless severity = ""
)

var severities = []severity{high, medium, low}

// rank is 0 for the gravest.
func (s severity) rank() int { return slices.Index(severities, s) }

type kind string

const (
	kindSent        kind = "decoy_sent"
	kindRead        kind = "decoy_read"
	kindPersistence kind = "persistence"
	kindHost        kind = "host"
	kindRiskyFile   kind = "risky_file"
)

var kinds = []kind{kindSent, kindRead, kindPersistence, kindHost, kindRiskyFile}

type finding struct {
	Severity severity `json:"severity"`
	Kind     kind     `json:"kind"`
	// Subject is the decoy, the host or the file.
	Subject string `json:"subject"`
	Detail  string `json:"detail,omitempty"`
	// Process is the command line of the program that did it, and Chain has those that led to it, ending with that one.
	Process string   `json:"process"`
	Chain   []string `json:"chain,omitempty"`
	Package string   `json:"package,omitempty"`
	Script  string   `json:"script,omitempty"`

	by *proctree.Node
}

func newReport(ctx context.Context, vetted sandbox.Vetted) (*report, error) {
	ev := &evidence{vetted: vetted, stages: map[string]project.Stage{}}
	_, err := vetted.Store.ReadJournal(ctx, vetted.Meta.ID, session.Reading{Each: func(e event.Event, _ []byte) error {
		ev.add(e)
		return nil
	}})
	if err != nil {
		return nil, fmt.Errorf("read the record of session %s: %w", vetted.Meta.ID, err)
	}
	return ev.report(), nil
}

func (ev *evidence) report() *report {
	r := &report{
		SessionID: ev.vetted.Meta.ID,
		Source:    ev.vetted.Meta.Source(),
		Commands:  append([]sandbox.VetCommand{}, ev.vetted.Commands...),
		Findings:  ev.findings(),
		Gaps:      whyIncomplete(ev.vetted),
	}
	r.Complete = len(r.Gaps) == 0
	slices.SortStableFunc(r.Findings, func(a, b finding) int {
		return cmp.Or(
			cmp.Compare(a.Severity.rank(), b.Severity.rank()),
			cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)))
	})
	if more := len(r.Findings) - maxFindings; more > 0 {
		r.Findings = r.Findings[:maxFindings]
		r.Gaps = append(r.Gaps, termtext.Count(more, "lesser finding")+" left out; `sandbox logs` has the records")
	}
	if ev.forest.Omitted > 0 {
		r.Gaps = append(r.Gaps, termtext.Count(ev.forest.Omitted, "program")+" left out of the record, though they were watched")
	}
	r.Gaps = append(r.Gaps, ev.gaps...)
	return r
}

// whyIncomplete lists what makes a run incomplete.
func whyIncomplete(vetted sandbox.Vetted) []string {
	gaps := []string{}
	if !vetted.Traced {
		gaps = append(gaps, "nothing could be traced under this runtime: no program and no read of a decoy was seen")
	}
	if len(vetted.Commands) == 0 {
		gaps = append(gaps, "found no project, so nothing was run; name a command, as in `sandbox vet -- make`")
	}
	const notFound = 127
	for _, c := range vetted.Commands {
		switch {
		case c.ExitCode == nil:
			gaps = append(gaps, fmt.Sprintf("a command did not finish (%s): %s", c.Problem, c.Command))
		case c.Stage == project.StageInstall && !c.Succeeded():
			gaps = append(gaps, "the install failed, so some of the project's code may not have run: "+c.Command)
		case c.Stage == project.StageGiven && *c.ExitCode == notFound:
			gaps = append(gaps, "a program is missing from the image; --image chooses another: "+c.Command)
		}
	}
	return gaps
}
