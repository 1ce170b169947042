package sandbox

import (
	"slices"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/workspace"
)

// DescribeChanges puts a snapshot's changes into a session's facts. It is for this module's commands only.
func DescribeChanges(meta *session.Meta, changes *workspace.Changes) {
	meta.Pending = changes.Pending
	meta.Changes = ListChanges(changes.Files)
	describeOnlyCopies(meta, changes)
	// Once everything has been applied, the verdict stays that of the applied changes.
	allApplied := len(changes.Files) == 0 && len(meta.Applied) > 0
	if !allApplied {
		meta.Check = comparedWith(meta.Check, changes)
	}
}

// describeOnlyCopies notes whether the session holds the only copy of some commits, or of changes that are withheld.
func describeOnlyCopies(meta *session.Meta, changes *workspace.Changes) {
	meta.Commits = changes.Only.Commits
	meta.Withheld = changes.Only.Changes && len(changes.Withheld) > 0
}

// mayHaveContainer reports whether the session's last container was never seen to end. It runs now, or its host died.
func mayHaveContainer(meta session.Meta) bool {
	return meta.Container != nil && meta.Container.Exit == ""
}

// ListChanges returns files as a session's record has them. It is for this module's commands only.
func ListChanges(files []workspace.Change) []session.Change {
	listed := slices.Grow([]session.Change(nil), len(files))
	for _, f := range files {
		listed = append(listed, session.Change{Path: f.Path, Kind: string(f.Kind), Risk: f.Risk})
	}
	return listed
}
