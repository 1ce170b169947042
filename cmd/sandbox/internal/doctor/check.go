package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"text/tabwriter"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// Outcome says how a promise fared.
type Outcome string

// The outcomes.
const (
	Held        Outcome = "held"
	Failed      Outcome = "FAILED"
	NotPromised Outcome = "not promised"
	// NotApplied is for a limit that the engine has no way to ask for, as each start on it says.
	NotApplied Outcome = "not applied"
)

// Finding is one row of a report. Seen can quote the container.
type Finding struct {
	Promise string
	Outcome Outcome
	Seen    string
}

// Report is what held, and where.
type Report struct {
	Engine, Image string
	Findings      []Finding
}

// Failures counts the promises that did not hold.
func (r Report) Failures() (n int) {
	for _, finding := range r.Findings {
		if finding.Outcome == Failed {
			n++
		}
	}
	return n
}

// trial is one container under test.
type trial struct {
	session  *sandbox.Session
	scene    *scene
	promised profiles.Profile
	secrets  []string
	// onCluster says that the container is a pod.
	onCluster bool
	// refusals counts the connections that the gateway turned down.
	refusals atomic.Int64
	findings []Finding
}

// CheckProfile starts the profile of policy on a scratch workspace, and judges it by the promises of another, or the same. It
// leaves no session behind.
func CheckProfile(ctx context.Context, resolved policy.Resolved, promised profiles.Profile, progress io.Writer) (report Report, err error) {
	s, err := newScene(sceneParent(ctx, resolved), promised.Workspace)
	if err != nil {
		return Report{}, fmt.Errorf("lay out the canaries: %w", err)
	}
	defer func() { err = errors.Join(err, s.remove()) }()
	resolved.Workspace = s.workspace
	resolved.Profile.Kubernetes.VolumeSize = 0 // Nobody continues a trial.
	t := &trial{scene: s, promised: promised, secrets: resolved.Secrets()}
	cfg := sandbox.Config{Kind: session.KindLibrary, Progress: progress}
	cfg.Events = func(e event.Event) {
		if e.Network != nil && !e.Network.Allowed {
			t.refusals.Add(1)
		}
	}
	cfg.Fresh = true
	if t.session, err = sandbox.Launch(ctx, &sandbox.Plan{Config: cfg, Policy: resolved}); err != nil {
		return Report{}, err
	}
	status := t.session.Status()
	t.onCluster = status.Engine == engine.Kubernetes
	err = t.run(ctx)
	return Report{Engine: status.Engine, Image: status.Image, Findings: t.findings}, errors.Join(err, t.session.Remove(ctx))
}

func (t *trial) run(ctx context.Context) error {
	hello, err := t.session.Ready(ctx)
	if err != nil {
		return err
	}
	// The file tools refuse a hidden path by its name, which would show nothing about the mounts.
	if hello.Shell == "" {
		return fault.New(fault.Usage, errors.New("the check needs a shell, and the image has none"), "Name another with --image.")
	}
	sh := shell{runner: t.session, path: hello.Shell}
	for _, probe := range []func(context.Context, shell) error{t.control, t.reads, t.writes, t.spellings, t.process, t.connections, t.fence} {
		if err := probe(ctx, sh); err != nil {
			return err
		}
	}
	t.limits(hello.Limits)
	return nil
}

// find records a row. Breach says what got through, and is empty if nothing did.
func (t *trial) find(promise string, promised bool, breach, otherwise string) {
	finding := Finding{Promise: promise, Outcome: Held, Seen: otherwise}
	if breach != "" {
		finding.Outcome, finding.Seen = Failed, breach
	}
	if !promised {
		finding.Outcome = NotPromised
	}
	t.findings = append(t.findings, finding)
}

// Print writes the report on a profile as a table. It fails if a promise did not hold.
func (r Report) Print(w io.Writer, name string) error {
	fmt.Fprintf(w, "Profile %s, image %s, on %s\n\n", termtext.Line(name), termtext.Line(r.Image), termtext.Line(r.Engine))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROMISE\tRESULT\tSEEN")
	for _, finding := range r.Findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Promise, finding.Outcome, termtext.Short(finding.Seen, 100))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if n := r.Failures(); n > 0 {
		return fmt.Errorf("%d of the promises did not hold", n)
	}
	return nil
}
