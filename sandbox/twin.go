package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

// twin is a remote container's files. Any other container has nil, on which the methods that a session calls do nothing.
type twin struct {
	session   *Session
	container *container
	workspace *workspace.Workspace
	// sent is what the container got at its start.
	sent mirror.Sent
	// The workspace's lock guards mirror and tolerated.
	mirror *mirror.Mirror
	// tolerated is the room that the changes which cannot come back took when processes were last stopped for them.
	tolerated int64
}

// sendFiles gives a remote container its files, and from then on brings its changes back. No file leaves before this.
func (s *Session) sendFiles(st stage, c *container, trees []mirror.Tree) error {
	if s.remote == nil {
		return nil
	}
	for i := range trees {
		trees[i].Shared = trees[i].Source == st.workspace.Copy()
	}
	cfg := mirror.Config{Trees: trees, Staging: scratchPath(c.paths, "arriving"), Limit: st.policy.Profile.Limits.Disk}
	t := &twin{session: s, container: c, workspace: st.workspace, mirror: mirror.New(c.link, cfg)}
	// A large workspace may take longer than a start is given.
	ctx := s.life
	err := st.workspace.Level(ctx, func(bool) (err error) {
		t.sent, err = t.mirror.Fill(ctx)
		t.tellOfTooDeep()
		return err
	})
	var survey wire.Hello
	if err == nil {
		survey, err = c.link.Survey(ctx)
	}
	if err != nil {
		return fault.New(fault.Startup, fmt.Errorf("send the files to the container: %w", err), "See that the engine's disk has room. "+remoteHint)
	}
	c.hello.Programs, c.hello.Top, c.twin = survey.Programs, survey.Top, t
	st.workspace.RefreshWith(func(ctx context.Context) { _ = t.pull(ctx) }) // The next call finds a container that is lost.
	go t.follow()
	return nil
}

// summary says what the container got at its start.
func (t *twin) summary() string {
	if t == nil {
		return ""
	}
	return fmt.Sprintf("files sent: %d, of %s", t.sent.Files, units.BytesSize(float64(t.sent.Bytes)))
}

// follow brings back what processes write between calls.
func (t *twin) follow() {
	for pause := pullInterval; ; {
		select {
		case <-t.container.link.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		_ = t.pull(t.session.life) // The next call finds a container that is lost.
		pause = max(pullInterval, min(pullShare*time.Since(began), time.Minute))
	}
}

// push sends what this machine has changed in the copy, as /undo and the user's own edits do.
func (t *twin) push(ctx context.Context) error {
	if t == nil || t.workspace.IsLevel() {
		return nil
	}
	return t.workspace.Level(ctx, func(bool) error { return t.mirror.Push(ctx) })
}

// exchange levels both sides, and returns the room that the changes which could not come back would take. isNew says
// that they are more than the last time.
func (t *twin) exchange(ctx context.Context) (held, grown int64, isNew bool, err error) {
	if err := t.container.link.Err(); err != nil {
		return 0, 0, false, err
	}
	err = t.workspace.Level(ctx, func(touched bool) (err error) {
		if touched {
			if err := t.mirror.Push(ctx); err != nil {
				return err
			}
		}
		if held, err = t.mirror.Pull(ctx); err != nil {
			return err
		}
		t.tellOfClash()
		t.tellOfTooDeep()
		// The slack lets a command run, and delete files, after the limit was hit.
		const slack = 1 << 20
		grown, isNew = t.mirror.Grown(), held > t.tolerated
		if isNew {
			t.tolerated = held + slack
		} else if held == 0 {
			t.tolerated = 0
		}
		return nil
	})
	return held, grown, isNew, err
}

// tellOfClash tells the user and the model of a path that cannot come back under its name.
func (t *twin) tellOfClash() {
	if path := t.mirror.TakeClash(); path != "" {
		text := fmt.Sprintf("%.200q does not come back from the container, because this machine's disk takes it for a name that differs only in "+
			"letter case. Rename it to keep it.", path)
		t.session.sink.Warn(text)
		t.session.notes.add("The user has been told: " + text)
	}
}

// tellOfTooDeep tells the user and the model of the folders that hold paths which do not travel.
func (t *twin) tellOfTooDeep() {
	for _, folder := range t.mirror.TakeTooDeep() {
		text := fmt.Sprintf("some paths beneath %.400q are left out of what goes to and from the container, because they are too deep or too long. "+
			"Move them higher up to keep them.", folder)
		t.session.sink.Warn(text)
		t.session.notes.add("The user has been told: " + text)
	}
}

// pull brings the container's changes back, and stops its processes if they have written more than can come.
func (t *twin) pull(ctx context.Context) error {
	held, grown, isNew, err := t.exchange(ctx)
	if isNew {
		limit := t.mirror.Limit
		if limit == 0 || grown+held <= limit {
			t.session.sink.Warn(fmt.Sprintf("this machine's disk has no room for %s that the container has written", units.BytesSize(float64(held))))
		} else {
			t.session.diskFull(t.container, grown+held, limit)
		}
	}
	return err
}

// after brings back what a call has changed, and returns the call's error or else its own. What an interrupted call
// changed comes back with the next pull.
func (t *twin) after(ctx context.Context, callErr error) error {
	if t == nil || callErr != nil || ctx.Err() != nil {
		return callErr
	}
	if err := t.pull(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// finish brings back the last changes of a container whose processes have ended, and tells the user of any that stay behind.
func (t *twin) finish() {
	if t == nil {
		return
	}
	held, _, _, err := t.exchange(context.WithoutCancel(t.session.life))
	switch {
	case err != nil:
		t.session.sink.Warn("what the container changed after its last call did not come back: " + err.Error())
	case held > 0:
		t.session.sink.Warn(fmt.Sprintf("the container's largest new files, of %s, did not come back: there was no room for them here, or under limits.disk",
			units.BytesSize(float64(held))))
	}
}
