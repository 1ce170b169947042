package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// Switch replaces the container with one under another policy. Ask the user first. After an error the old one holds.
func (s *Session) Switch(ctx context.Context, to policy.Resolved) error {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if s.stopped != nil {
		return ErrClosed
	}
	old, c := s.current()
	if err := s.stayOnCluster(old.policy.Profile, &to.Profile); err != nil {
		return err
	}
	if err := workspace.Check(s.workspaceConfig(to)); err != nil {
		return err
	}
	differences := policy.Compare(old.policy.Profile, to.Profile)
	// The session's grants are kept, unless the new profile is tighter in any way.
	var grants []string
	if !slices.ContainsFunc(differences, func(d policy.Difference) bool { return d.Tighter }) {
		grants = old.network.gateway.Grants()
	}
	s.record.Conceal(to.Secrets())
	next, err := s.prepare(ctx, to, grants)
	if err != nil {
		return err
	}
	change := event.Profile{From: old.policy.Profile.Name, To: to.Profile.Name}
	for _, d := range differences {
		change.Changes = append(change.Changes, d.String())
	}
	err = s.retire(ctx, old, c)
	if err == nil {
		err = s.confirmGone(ctx, c)
	}
	if err == nil {
		old.workspace.Close()
		err = s.enter(ctx, next, change, loosens(old.policy.Profile, to.Profile))
	}
	if err != nil {
		_ = next.network.close()
		return errors.Join(err, s.replaceIfEnded(context.WithoutCancel(ctx), old, c))
	}
	return old.network.close()
}

// confirmGone makes sure that nothing runs under the old profile any more. The guest's word is not enough, so it waits
// for the engine to report the container's exit, and otherwise has the engine remove it.
func (s *Session) confirmGone(ctx context.Context, c *container) error {
	if c.err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	if _, err := c.process.Wait(ctx); err != nil {
		return s.destroy(c)
	}
	return nil
}

// enter starts the first container of a stage, and makes the stage current only if that works.
func (s *Session) enter(ctx context.Context, st stage, change event.Profile, freshHome bool) (err error) {
	if freshHome {
		settle, moveErr := s.setHomeAside()
		if moveErr != nil {
			return moveErr
		}
		defer func() { err = errors.Join(err, settle(err == nil)) }()
	}
	if st.workspace, err = s.openWorkspace(ctx, st.policy); err != nil {
		return err
	}
	c := s.begin(st)
	<-c.started
	if c.err != nil {
		return c.err
	}
	if err := s.announce(change, st); err != nil {
		_, stopErr := s.stop(c)
		st.workspace.Close()
		return errors.Join(err, stopErr)
	}
	s.setCurrent(st, c)
	return nil
}

// setHomeAside moves what the home folder holds away, since what ran under one profile may have left traps there for a looser
// one. settle drops that for good, or puts it back.
func (s *Session) setHomeAside() (settle func(drop bool) error, err error) {
	home := s.record.Home()
	aside := home + ".old"
	if err := nofollow.RemoveAll(aside); err != nil {
		return nil, err
	}
	if err := moveContent(home, aside); err != nil {
		return nil, errors.Join(err, moveContent(aside, home))
	}
	return func(drop bool) error {
		if drop {
			_ = nofollow.RemoveAll(aside) // It goes with the session at the latest.
			return nil
		}
		return errors.Join(nofollow.Empty(home), moveContent(aside, home))
	}, nil
}

// moveContent leaves the folder itself in place, for the reason that [nofollow.Empty] gives. No container may be running.
func moveContent(from, to string) error {
	// A container may have locked us out.
	if err := errors.Join(os.MkdirAll(from, 0o700), os.Chmod(from, 0o700), os.MkdirAll(to, 0o700), os.Chmod(to, 0o700)); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(from, entry.Name())
		// A folder cannot be moved without the right to write it.
		if info, err := entry.Info(); err == nil && info.IsDir() && info.Mode()&0o200 == 0 {
			_ = os.Chmod(path, info.Mode()|0o200) // The move reports a failure.
		}
		if err := os.Rename(path, filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// loosens reports whether a profile gives more than an earlier one did, so that files written under the earlier one must
// not come along. Two kinds of difference do not count. One more host in the same profile is like a grant, which a
// session can get at any time. A higher limit or a service puts nothing new within reach.
func loosens(from, to profiles.Profile) bool {
	return slices.ContainsFunc(policy.Compare(from, to), func(d policy.Difference) bool {
		isLikeAGrant := d.Field == "network.allow" && from.Name == to.Name
		reachesNothingNew := strings.HasPrefix(d.Field, "limits.") || d.Field == "services"
		return d.Looser && !isLikeAGrant && !reachesNothingNew
	})
}
