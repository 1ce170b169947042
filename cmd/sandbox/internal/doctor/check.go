package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// outcome says how a promise fared.
type outcome string

const (
	held        outcome = "held"
	failed      outcome = "FAILED"
	notPromised outcome = "not promised"
	// notApplied is for a limit that the engine has no way to ask for, as each start on it says.
	notApplied outcome = "not applied"
)

// finding is one row of a report. seen can quote the container.
type finding struct {
	promise string
	outcome outcome
	seen    string
}

// Report is what held, and where.
type Report struct {
	engine, image string
	findings      []finding
}

// failures counts the promises that did not hold.
func (r Report) failures() (n int) {
	for _, finding := range r.findings {
		if finding.outcome == failed {
			n++
		}
	}
	return n
}

// trial is one container under test.
type trial struct {
	session  *sandbox.Session
	fixture  *fixture
	promised profiles.Profile
	secrets  []string
	// onCluster says that the container is a pod.
	onCluster bool
	// refusals counts the connections that the gateway turned down.
	refusals atomic.Int64
	findings []finding
}

// CheckProfile starts a container under the resolved profile, on a scratch workspace. It judges that by the promises of
// the profile promised, which is usually the same. It leaves no session behind.
func CheckProfile(ctx context.Context, resolved policy.Resolved, promised profiles.Profile, progress io.Writer) (report Report, err error) {
	s, err := newFixture(fixtureParent(ctx, resolved), promised.Workspace)
	if err != nil {
		return Report{}, fmt.Errorf("lay out the canaries: %w", err)
	}
	defer func() { err = errors.Join(err, s.remove()) }()
	resolved.Workspace = s.workspace
	resolved.Profile.Kubernetes.VolumeSize = 0 // Nobody continues a trial.
	t := &trial{fixture: s, promised: promised, secrets: resolved.Secrets()}
	cfg := sandbox.Config{Kind: session.KindLibrary, Progress: progress}
	cfg.Events = func(e event.Event) {
		if e.Network != nil && !e.Network.Allowed {
			t.refusals.Add(1)
		}
	}
	cfg.Fresh = true
	t.session, err = sandbox.Launch(ctx, &sandbox.Plan{Config: cfg, Policy: resolved})
	if err != nil {
		return Report{}, err
	}
	status := t.session.Status()
	t.onCluster = status.Engine == engine.Kubernetes
	err = t.run(ctx)
	return Report{engine: status.Engine, image: status.Image, findings: t.findings}, errors.Join(err, t.session.Remove(ctx))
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
	probes := []func(context.Context, shell) error{t.control, t.reads, t.writes, t.spellings, t.process, t.connections, t.fence}
	for _, probe := range probes {
		if err := probe(ctx, sh); err != nil {
			return err
		}
	}
	t.limits(hello.Limits)
	return nil
}

// record adds a row to the report. breach says what got through. If it is empty, nothing did, and the row shows
// otherwise.
func (t *trial) record(promise string, promised bool, breach, otherwise string) {
	row := finding{promise: promise, outcome: held, seen: otherwise}
	if breach != "" {
		row.outcome, row.seen = failed, breach
	}
	if !promised {
		row.outcome = notPromised
	}
	t.findings = append(t.findings, row)
}

// Print writes the report on a profile as a table. It fails if a promise did not hold.
func (r Report) Print(w io.Writer, name string) error {
	fmt.Fprintf(w, "Profile %s, image %s, on %s\n\n", termtext.Line(name), termtext.Line(r.image), termtext.Line(r.engine))
	table := console.NewTable(w)
	fmt.Fprintln(table, "PROMISE\tRESULT\tSEEN")
	for _, finding := range r.findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.promise, finding.outcome, termtext.Short(finding.seen, 100))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if n := r.failures(); n > 0 {
		return fmt.Errorf("%d of the promises did not hold", n)
	}
	return nil
}
