package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/termtext"
)

// ErrNone says that a folder has no session of the kind that was looked for.
var ErrNone = errors.New("no session")

// Expand returns the id that prefix stands for. A session's name comes before the start of another's id.
func (st Store) Expand(prefix string) (string, error) {
	if meta, found := st.named(prefix); found {
		return meta.ID, nil
	}
	ids, err := st.IDs()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
	switch len(ids) {
	case 1:
		return ids[0], nil
	case 0:
		return "", fault.New(fault.Failed, fmt.Errorf("no session has the id %q, or that name", prefix), "`sandbox ls --all` lists them.")
	default:
		return "", fault.New(fault.Failed,
			fmt.Errorf("the id %q is ambiguous: %d sessions start with it, such as %s and %s", prefix, len(ids), ids[0], ids[1]),
			"Give more of the id.")
	}
}

// Latest returns the workspace's most recently used session that accept takes. A nil accept takes any.
func (st Store) Latest(workspace string, accept func(Meta) bool) (Meta, error) {
	metas, unreadable, err := st.List()
	if err != nil {
		return Meta{}, err
	}
	slices.SortStableFunc(metas, func(a, b Meta) int { return b.Updated.Compare(a.Updated) })
	for _, meta := range metas {
		inWorkspace := meta.Workspace == workspace || meta.Source() == workspace
		if inWorkspace && (accept == nil || accept(meta)) {
			return meta, nil
		}
	}
	none := fmt.Errorf("%w in %s", ErrNone, workspace)
	if len(unreadable) > 0 {
		_, hint := fault.Describe(unreadable[0])
		return Meta{}, fault.New(fault.Failed, fmt.Errorf("%w that can be read: %w", none, unreadable[0]), hint)
	}
	return Meta{}, fault.New(fault.Failed, none, whereElse(metas, workspace))
}

// WhereElse is the hint for a user who has not found their session in a folder. Often they are in one of its subfolders.
func (st Store) WhereElse(folder string) string {
	metas, _, _ := st.List() // `sandbox ls` reports what cannot be read.
	return whereElse(metas, folder)
}

func whereElse(metas []Meta, folder string) string {
	var nearest string
	for _, meta := range metas {
		if dirs.Within(meta.Workspace, folder) && len(meta.Workspace) > len(nearest) {
			nearest = meta.Workspace
		}
	}
	if nearest == "" || nearest == folder {
		return "`sandbox ls --all` lists the sessions of every folder."
	}
	return fmt.Sprintf("A folder above has sessions: run this in %s.", termtext.Line(nearest))
}

// Find returns the session that a name or an id's prefix names or, for "" and "latest", what Latest does.
func (st Store) Find(ref, workspace string, accept func(Meta) bool) (Meta, error) {
	if ref == "" || ref == "latest" {
		return st.Latest(workspace, accept)
	}
	id, err := st.Expand(ref)
	if err != nil {
		return Meta{}, err
	}
	return st.Read(id)
}
