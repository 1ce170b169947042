package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
)

// Review is a session with a snapshot of its changes. It needs no engine. Paths and content are hostile.
// It is for this module's commands only.
type Review struct {
	session.Meta
	Changes *workspace.Changes
	// Files is the session's workspace; Meta.Workspace is the folder's path.
	Files *workspace.Workspace
	// Unseen lets changes be applied that differ from the last diff that the user saw, as `run --apply` asks.
	Unseen bool

	store session.Store
	// owner is the session, if this process has it open.
	owner *Session
}

// A Want says whether a session's changes are of the kind that a command is after. It is for this module's commands only.
type Want func(*workspace.Changes) bool

// HasFiles wants changes that can be applied. It is for this module's commands only.
func HasFiles(c *workspace.Changes) bool { return c.Pending && len(c.Files) > 0 }

// HasCommits wants commits that have not come back. It is for this module's commands only.
func HasCommits(c *workspace.Changes) bool { return c.Commits }

// HasAnything wants whatever a discard would remove. It is for this module's commands only.
func HasAnything(c *workspace.Changes) bool {
	return c.Only.Any() || c.Pending && c.Ignored > 0
}

// FindReview opens the session that ref names. Without a ref it tries each of wants in turn, and takes the folder's
// latest session whose changes fit. If none fits, it takes the latest of all. It is for this module's commands only.
func FindReview(ctx context.Context, store session.Store, ref, folder string, wants ...Want) (*Review, error) {
	if ref == "" {
		for _, want := range wants {
			found, err := latestWith(ctx, store, folder, want)
			if !errors.Is(err, session.ErrNone) {
				return found, err
			}
		}
	}
	meta, err := store.Find(ref, folder, nil)
	if err != nil {
		return nil, err
	}
	return openReview(ctx, store, meta)
}

// latestWith opens the folder's latest session whose changes fit want. A session whose changes cannot be read ends the
// search with that error, so that an older one is not taken in its place.
func latestWith(ctx context.Context, store session.Store, folder string, want Want) (*Review, error) {
	var found *Review
	var readErr error
	_, err := store.Latest(folder, func(meta session.Meta) bool {
		if meta.Discarded || meta.Kind == session.KindVet || !workspace.Holds(ctx, store.Paths(meta.ID).Workspace()) {
			return false
		}
		found, readErr = openReview(ctx, store, meta)
		if readErr == nil && !want(found.Changes) {
			found.Changes.Close()
			return false
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return found, readErr
}

func openReview(ctx context.Context, store session.Store, meta session.Meta) (*Review, error) {
	files, err := workspace.Load(store.Paths(meta.ID).Workspace())
	var changes *workspace.Changes
	if err == nil {
		changes, err = files.Changes(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("read the changes of session %s: %w", meta.ID, err)
	}
	return &Review{Meta: meta, Changes: changes, Files: files, store: store}, nil
}

// isOpenHere reports whether this process holds the session's record, which it then must not open again.
func (r *Review) isOpenHere() bool { return r.owner != nil && !r.owner.closed.Load() }

// Discard throws the session's changes away, and keeps `exec` from continuing it. It refuses a running session, and
// one that may hold the user's own work.
func (r *Review) Discard() error {
	if r.Changes.Only.Users() {
		what, remedy := DescribeUsersWork(r.ID, r.Changes.Only)
		return fault.New(fault.Failed, fmt.Errorf("session %s has %s", r.ID, what),
			fmt.Sprintf("%s, and `sandbox rm --force %s` throws them away. That leaves your folder as it is.", remedy, r.ID))
	}
	record, err := r.store.Open(r.ID, redact.Secrets{})
	if err != nil {
		return err
	}
	defer record.Close()
	trashCopy(record, false)
	if err := r.Files.Discard(); err != nil {
		return fmt.Errorf("discard session %s: %w", r.ID, err)
	}
	return record.Update(func(meta *session.Meta) {
		meta.Discarded = true
		meta.Commits, meta.Withheld = false, false
		if r.Changes.Pending {
			meta.Changes = nil
		}
	})
}

// Review returns a snapshot of the session's changes, while it runs or after Stop. Close its Changes.
func (s *Session) Review(ctx context.Context) (*Review, error) {
	s.Workspace().Refresh(ctx)
	review, err := openReview(ctx, session.In(s.Policy().Dirs.State), s.record.Meta())
	if err != nil {
		return nil, err
	}
	review.owner = s
	return review, nil
}

// Others lists the names or ids of the folder's other sessions with pending changes.
func (r *Review) Others() []string {
	metas, _, _ := r.store.List() // `sandbox ls` reports what cannot be read.
	var refs []string
	for _, meta := range metas {
		isOther := meta.Source() == r.Source() && meta.ID != r.ID
		canBeApplied := meta.Kind != session.KindVet && meta.Pending && len(meta.Changes) > 0
		if isOther && canBeApplied {
			refs = append(refs, meta.Ref())
		}
	}
	return refs
}

// UnstashCommand is the command that puts a session's stashed changes back among its files. It is for this module's commands only.
func UnstashCommand(id string) string { return "sandbox exec --resume " + id + " -- git stash pop" }

// DescribeUsersWork says what work of the user's a session holds the only copy of, and how they get it back.
// It is for this module's commands only.
func DescribeUsersWork(id string, only workspace.OnlyCopy) (what, remedy string) {
	switch {
	case only.Stashed:
		return "stashed changes of your folder, which may be your own edits", fmt.Sprintf("`%s` puts them back", UnstashCommand(id))
	case len(only.Edits) > 0:
		names := termtext.Short(strings.Join(only.Edits, ", "), 200)
		return "the only copy of your own edits to " + names + ", as they were before it ran", fmt.Sprintf("`sandbox undo %s` brings them back", id)
	}
	return "files that `sandbox undo` replaced, which may be your own edits",
		"They lie in " + termtext.Line(strings.Join(only.UsersReplaced, " and ")) + " until you move them away"
}
