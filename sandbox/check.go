package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// refuseLiveCheck refuses a check under a profile whose changes never wait for one.
func refuseLiveCheck(profile profiles.Profile) error {
	if profile.Workspace.Mode != profiles.Live {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("--check does not go with the profile %s, which changes your folder at once", profile.Name),
		"Use a profile whose changes wait for review, such as --profile untrusted.")
}

// Validate refuses a plan whose flags do not go with its policy.
func (p *Plan) Validate() error {
	if p.Config.Check == "" {
		return nil
	}
	return refuseLiveCheck(p.Policy.Profile)
}

// Check runs Config.Check on a clean copy of the folder with the session's pending changes, and records the verdict.
// The session may be running or stopped. An error means that there is no verdict.
func (s *Session) Check(ctx context.Context) (session.Check, error) {
	changes, err := s.Workspace().Changes(ctx)
	if err != nil {
		return session.Check{}, fmt.Errorf("list the session's changes: %w", err)
	}
	defer changes.Close()
	room := cleanRoom{
		cfg: s.cfg, policy: s.Policy(), record: s.record, sink: s.sink,
		patch: changes.Files, patched: s.Workspace().CopyPath(), merge: true,
		makeRoom: func() { s.freeQuota(ctx) },
	}
	verdict, err := room.check(ctx)
	if err != nil {
		return session.Check{}, err
	}
	s.mu.Lock()
	if s.verdict != nil {
		verdict.Attempts = s.verdict.Attempts + 1
	}
	s.verdict = &verdict
	s.mu.Unlock()
	return verdict, s.record.Update(func(meta *session.Meta) { meta.Check = &verdict })
}

// latestVerdict returns the verdict of this run's last check, or nil. It is marked as outdated if changes differ from
// those that were checked.
func (s *Session) latestVerdict(changes *workspace.Changes) *session.Check {
	s.mu.Lock()
	defer s.mu.Unlock()
	return comparedWith(s.verdict, changes)
}

// comparedWith returns a copy of verdict whose field Outdated says whether it was given for other changes than these.
func comparedWith(verdict *session.Check, changes *workspace.Changes) *session.Check {
	if verdict == nil || changes == nil {
		return verdict
	}
	compared := *verdict
	compared.Outdated = verdict.Patch != workspace.Fingerprint(changes.Files)
	return &compared
}

// Conclude stops a session whose work has ended with the error outcome, and returns outcome or what went wrong after it.
//
// If the work succeeded and the session has a Config.Check, the final changes must pass that check. It is run again if
// they differ from those that were last checked, as when a job in the background has altered them.
func (s *Session) Conclude(ctx context.Context, outcome error) (Summary, error) {
	summary, err := s.Stop(ctx)
	if outcome != nil || err != nil || s.cfg.Check == "" {
		return summary, cmp.Or(outcome, err)
	}
	if summary.Check == nil || summary.Check.Outdated {
		verdict, err := s.Check(ctx)
		if err != nil {
			return summary, err
		}
		summary.Check = &verdict
	}
	return summary, checkError(summary.ID, *summary.Check)
}

// Check runs cfg.Check on a clean copy of the folder with the changes that Apply would write, and records the verdict.
// It fails unless they pass. The session must not be running.
func (r *Review) Check(ctx context.Context, cfg Config, opts workspace.ApplyOptions) error {
	if err := refuseLiveCheck(r.Profile); err != nil {
		return err
	}
	files, err := r.choose(ctx, &opts)
	if err != nil || len(files) == 0 {
		return err
	}
	// The check gets the profile and the image that the session would come back with.
	cfg.Resume, cfg.Workspace = r.ID, ""
	plan, err := NewPlan(cfg)
	if err != nil {
		return err
	}
	defer plan.Abandon() //nolint:errcheck // the verdict is stored by then
	journal := newTimeline(plan.Continued, cfg.Events)
	room := cleanRoom{
		cfg: cfg, policy: plan.Policy, record: plan.Continued, sink: journal.add, passesMessages: true,
		patch: files, patched: r.Files.CopyPath(), merge: opts.Merge,
	}
	for _, notice := range slices.Concat(plan.Policy.Notices, plan.Notices) {
		room.sink.Notice(notice)
	}
	verdict, err := room.check(ctx)
	if err != nil {
		return err
	}
	verdict.Partial = len(files) < len(r.Changes.Files)
	r.Meta.Check = &verdict
	err = plan.Continued.Update(func(meta *session.Meta) { meta.Check = &verdict })
	return cmp.Or(err, context.Cause(journal.broken), checkError(r.ID, verdict))
}

// checkError is nil for a check that has passed.
func checkError(id string, verdict session.Check) error {
	if verdict.Passed {
		return nil
	}
	return fault.New(fault.CheckFailed, errors.New("the check failed, so nothing was applied: "+verdict.Reason),
		fmt.Sprintf("`sandbox inspect %[1]s` shows the end of its output, and `sandbox diff %[1]s` the changes.", id))
}

// cleanRoom is one check. It runs in sessions of its own, which get nothing from the checked session but its patch.
type cleanRoom struct {
	// cfg, policy, record and sink are the checked session's.
	cfg    Config
	policy policy.Resolved
	record *session.Session
	sink   event.Sink
	// passesMessages passes the check's notices and warnings on too. A running session has given the same ones already.
	passesMessages bool
	// makeRoom, if set, ends the checked session's container.
	makeRoom func()

	patch []workspace.Change
	// patched is the path of the checked session's private copy.
	patched string
	// merge joins the patch with the edits that the user has made since.
	merge bool
}

// check runs the check, tells the user its verdict, and returns that.
func (c cleanRoom) check(ctx context.Context) (session.Check, error) {
	if c.cfg.Progress == nil {
		c.cfg.Progress = io.Discard
	}
	// Clear away what earlier checks left behind. `sandbox prune` reports what stays.
	_ = session.In(c.policy.Dirs.State).Sweep()
	verdict := session.Check{Command: c.record.Secrets().String(c.cfg.Check), Attempts: 1, Patch: workspace.Fingerprint(c.patch)}
	if err := c.run(ctx, &verdict); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return session.Check{}, err
	}
	verdict.Time = time.Now().UTC()
	if verdict.Passed {
		c.sink.Notice("the check passed")
	} else {
		c.sink.Notice("the check failed: " + verdict.Reason)
	}
	return verdict, nil
}
