// Package running is `sandbox allow`, `stop`, `wait` and `attach`: on the host, it acts on sessions that other processes
// hold. It distrusts every string of theirs that it prints.
package running

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/control"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Sessions is the user's sessions, seen from one folder.
type Sessions struct {
	store          session.Store
	folder         string
	stdout, stderr io.Writer
}

// Open returns the sessions as seen from a folder; an empty one is the current folder.
func Open(workspace string, stdout, stderr io.Writer) (*Sessions, error) {
	folder, err := policy.NameFolder(workspace)
	if err != nil {
		return nil, err
	}
	return &Sessions{store: session.In(folder.Dirs.State), folder: folder.Path, stdout: stdout, stderr: stderr}, nil
}

// find returns the session that ref names. Without one it takes the folder's running session, and never guesses
// among several.
func (s *Sessions) find(ref string) (session.Meta, error) {
	if ref != "" {
		return s.store.Find(ref, s.folder, nil)
	}
	metas, _, err := s.store.List() // `sandbox ls` reports what cannot be read.
	if err != nil {
		return session.Meta{}, err
	}
	metas = slices.DeleteFunc(metas, func(meta session.Meta) bool {
		inFolder := meta.Workspace == s.folder || meta.Source() == s.folder
		return !inFolder || meta.Status != session.Running
	})
	switch len(metas) {
	case 0:
		return session.Meta{}, fault.New(fault.Failed, fmt.Errorf("%w is running in %s", session.ErrNone, s.folder),
			s.store.WhereElse(s.folder))
	case 1:
		return metas[0], nil
	}
	var refs []string
	for _, meta := range metas {
		refs = append(refs, meta.Ref())
	}
	return session.Meta{}, fault.New(fault.Usage, fmt.Errorf("%d sessions are running in %s: %s", len(refs), s.folder, strings.Join(refs, ", ")),
		"Say which one you mean.")
}

// findOrLatest is find, but takes the folder's latest session if none runs: the task may have been quicker than the user.
func (s *Sessions) findOrLatest(ref string) (session.Meta, error) {
	meta, err := s.find(ref)
	if errors.Is(err, session.ErrNone) {
		return s.store.Latest(s.folder, nil)
	}
	return meta, err
}

// Allow lets a running session connect to a host until it ends.
func (s *Sessions) Allow(ctx context.Context, host, ref string) error {
	meta, err := s.find(ref)
	if err != nil {
		return err
	}
	client, err := control.Dial(ctx, s.store, meta)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Allow(ctx, host); err != nil {
		return err
	}
	_, err = fmt.Fprintln(s.stdout, termtext.Line(fmt.Sprintf("%s is allowed for session %s, until it ends.", host, meta.Ref())))
	return err
}

// Stop interrupts sessions, and returns when they have ended. One that cannot be stopped does not spare the others.
func (s *Sessions) Stop(ctx context.Context, refs []string) error {
	var stopping []session.Meta
	var failures []error
	for _, ref := range refs {
		meta, err := s.find(ref)
		if err == nil {
			err = s.interrupt(ctx, meta)
		}
		switch {
		case err == nil:
			stopping = append(stopping, meta)
		case errors.Is(err, control.ErrNotRunning):
			fmt.Fprintf(s.stdout, "Session %s was not running.\n", termtext.Line(meta.Ref()))
		default:
			failures = append(failures, err)
		}
	}
	for _, meta := range stopping {
		// A session that held nothing may have removed itself.
		if _, err := s.store.Wait(ctx, meta.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		fmt.Fprintf(s.stdout, "Stopped session %s; its changes are kept.\n", termtext.Line(meta.Ref()))
	}
	return errors.Join(failures...)
}

func (s *Sessions) interrupt(ctx context.Context, meta session.Meta) error {
	client, err := control.Dial(ctx, s.store, meta)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Stop(ctx)
}
