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

// remoteFiles keeps the files of a remote container and their mirror on the host the same. Any other container has a nil one,
// on which summary, push, after and finish do nothing.
type remoteFiles struct {
	session   *Session
	container *container
	workspace *workspace.Workspace
	// sent is what the container got at its start.
	sent mirror.Sent
	// The workspace's lock guards mirror and tolerated.
	mirror *mirror.Mirror
	// tolerated is how many bytes of changes may wait in the container for lack of room, before processes are stopped again.
	tolerated int64
}

// sendFiles gives a remote container its files, and from then on brings its changes back. No file leaves before this.
func (s *Session) sendFiles(st stage, c *container, trees []mirror.Tree) error {
	if s.remote == nil {
		return nil
	}
	for i := range trees {
		trees[i].Shared = trees[i].Source == st.workspace.CopyPath()
	}
	cfg := mirror.Config{Trees: trees, Staging: scratchPath(c.paths, "arriving"), Limit: st.policy.Profile.Limits.Disk}
	f := &remoteFiles{session: s, container: c, workspace: st.workspace, mirror: mirror.New(c.link, cfg)}
	// A large workspace may take longer than a start is given.
	ctx := s.life
	err := st.workspace.Level(ctx, func(bool) (err error) {
		f.sent, err = f.mirror.Fill(ctx)
		f.warnOfTooDeep()
		return err
	})
	var survey wire.Hello
	if err == nil {
		survey, err = c.link.Survey(ctx)
	}
	if err != nil {
		return fault.New(fault.Startup, fmt.Errorf("send the files to the container: %w", err), "See that the engine's disk has room. "+remoteHint)
	}
	c.hello.Programs = survey.Programs
	c.hello.Top = survey.Top
	c.files = f
	st.workspace.RefreshWith(func(ctx context.Context) { _ = f.pull(ctx) }) // The next call finds a container that is lost.
	go f.follow()
	return nil
}

// summary says what the container got at its start.
func (f *remoteFiles) summary() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("files sent: %d, of %s", f.sent.Files, units.BytesSize(float64(f.sent.Bytes)))
}

// follow brings back what processes write between calls.
func (f *remoteFiles) follow() {
	pause := pullInterval
	for {
		select {
		case <-f.container.link.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		_ = f.pull(f.session.life) // The next call finds a container that is lost.
		pause = max(pullInterval, min(pullShare*time.Since(began), maxPullInterval))
	}
}

// push sends what this machine has changed in the copy, as /undo and the user's own edits do.
func (f *remoteFiles) push(ctx context.Context) error {
	if f == nil || f.workspace.IsLevel() {
		return nil
	}
	return f.workspace.Level(ctx, func(bool) error { return f.mirror.Push(ctx) })
}

// shortfall tells of the changes that a pull had no room for.
type shortfall struct {
	// held is the room that they would take, or zero if everything came back.
	held int64
	// grown is the room that all which did come back has taken since the start.
	grown int64
	// isNew says that more is held than when processes were last stopped for it.
	isNew bool
}

// exchange sends the host's changes, if there are any, and then brings back the container's.
func (f *remoteFiles) exchange(ctx context.Context) (short shortfall, err error) {
	if err := f.container.link.Err(); err != nil {
		return shortfall{}, err
	}
	err = f.workspace.Level(ctx, func(touched bool) (err error) {
		if touched {
			if err := f.mirror.Push(ctx); err != nil {
				return err
			}
		}
		if short.held, err = f.mirror.Pull(ctx); err != nil {
			return err
		}
		f.warnOfClash()
		f.warnOfTooDeep()
		short.grown = f.mirror.Grown()
		short.isNew = short.held > f.tolerated
		// The slack lets a command run, and delete files, after the limit was hit.
		const slack = 1 << 20
		if short.isNew {
			f.tolerated = short.held + slack
		} else if short.held == 0 {
			f.tolerated = 0
		}
		return nil
	})
	return short, err
}

// warnOfClash warns of a path that cannot come back under its name.
func (f *remoteFiles) warnOfClash() {
	if path := f.mirror.TakeClash(); path != "" {
		f.warn(fmt.Sprintf("%.200q does not come back from the container, because this machine's disk takes it for a name that differs only in "+
			"letter case. Rename it to keep it.", path))
	}
}

// warnOfTooDeep warns of the folders that hold paths which are not mirrored.
func (f *remoteFiles) warnOfTooDeep() {
	for _, folder := range f.mirror.TakeTooDeep() {
		f.warn(fmt.Sprintf("some paths beneath %.400q are left out of what goes to and from the container, because they are too deep or too long. "+
			"Move them higher up to keep them.", folder))
	}
}

// warn tells both the user and the model.
func (f *remoteFiles) warn(text string) {
	f.session.sink.Warn(text)
	f.session.notes.add("The user has been told: " + text)
}

// pull brings the container's changes back, and stops its processes if they have written more than the disk limit.
func (f *remoteFiles) pull(ctx context.Context) error {
	short, err := f.exchange(ctx)
	if !short.isNew {
		return err
	}
	limit, written := f.mirror.Limit, short.grown+short.held
	if limit > 0 && written > limit {
		f.session.diskFull(f.container, written, limit)
	} else {
		f.session.sink.Warn(fmt.Sprintf("this machine's disk has no room for %s that the container has written", units.BytesSize(float64(short.held))))
	}
	return err
}

// after brings back what a call has changed, and returns the call's error or else its own. What an interrupted call
// changed comes back with the next pull.
func (f *remoteFiles) after(ctx context.Context, callErr error) error {
	if f == nil || callErr != nil || ctx.Err() != nil {
		return callErr
	}
	err := f.pull(ctx)
	if ctx.Err() != nil {
		return nil // The call itself succeeded.
	}
	return err
}

// finish brings back the last changes of a container whose processes have ended, and tells the user of any that stay behind.
func (f *remoteFiles) finish() {
	if f == nil {
		return
	}
	short, err := f.exchange(context.WithoutCancel(f.session.life))
	switch {
	case err != nil:
		f.session.sink.Warn("what the container changed after its last call did not come back: " + err.Error())
	case short.held > 0:
		f.session.sink.Warn(fmt.Sprintf("the container's largest new files, of %s, did not come back: there was no room for them here, or under limits.disk",
			units.BytesSize(float64(short.held))))
	}
}
