//go:build linux

package files

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/walk"
)

func (t *Tools) glob(ctx context.Context, a tools.Glob) (string, error) {
	dir, err := t.folder(a.Path)
	if err != nil {
		return "", err
	}
	found := shortlist[struct{}]{limit: maxEntries}
	stats, err := t.expand(ctx, dir, a.Pattern, walk.Config{}, func(p string) { found.add(p, 1, struct{}{}) })
	if err != nil {
		return "", err
	}
	var b strings.Builder
	shown := 0
	for _, item := range found.sorted() {
		if b.Len() < maxText {
			b.WriteString(t.show(item.key) + "\n")
			shown++
		}
	}
	switch total := int(found.total.Load()); {
	case total == 0:
		fmt.Fprintf(&b, "No file matches %s in %s.\n", a.Pattern, t.show(dir))
		if !strings.Contains(a.Pattern, "/") {
			fmt.Fprintf(&b, "[**/%s would search the folders beneath it too.]\n", a.Pattern)
		}
	case total > shown:
		fmt.Fprintf(&b, "\n[These are the first %d of %d files; narrow the pattern or the path.]\n", shown, total)
	}
	return b.String() + walkNotes(ctx, stats, shown == 0), nil
}

// expand calls found, from several goroutines, with each file that a glob matches from the folder dir. It enters only
// folders that could hold one. c brings the caller's own filters.
func (t *Tools) expand(ctx context.Context, dir, pattern string, c walk.Config, found func(string)) (walk.Stats, error) {
	// The workspace's own name is no glob, whatever characters it has.
	if rel, ok := strings.CutPrefix(pattern, t.workspace+"/"); ok {
		dir, pattern = t.workspace, rel
	}
	if err := checkGlob(pattern); err != nil {
		return walk.Stats{}, err
	}
	base, pattern := doublestar.SplitPattern(pattern)
	if !path.IsAbs(base) {
		base = dir + "/" + base
	}
	root, err := t.resolve(base)
	if err != nil {
		return walk.Stats{}, err
	}
	if info, err := os.Lstat(root); err != nil || !info.IsDir() {
		return walk.Stats{}, nil
	}
	anyDepth := strings.Contains(pattern, "**")
	depth := strings.Count(pattern, "/")
	canMatch := func(e walk.Entry) bool {
		if e.IsDir() {
			return anyDepth || strings.Count(e.Rel, "/") < depth
		}
		return doublestar.MatchUnvalidated(pattern, e.Rel)
	}
	callerSkips := c.Skip
	c.Root, c.Top = root, t.workspace
	c.Skip = func(e walk.Entry) bool {
		// The caller is asked before hidden paths are skipped, since it may want to name them.
		return !canMatch(e) || (callerSkips != nil && callerSkips(e)) || t.hidden[e.Path]
	}
	c.Visitor = func() func(walk.Entry) { return func(e walk.Entry) { found(e.Path) } }
	return walk.Run(ctx, c), nil
}

// checkGlob refuses a glob that is malformed, or whose alternatives multiply beyond reason.
func checkGlob(pattern string) error {
	const maxLength, maxGroups, maxCommas = 1024, 4, 40
	if len(pattern) > maxLength || strings.Count(pattern, "{") > maxGroups || strings.Count(pattern, ",") > maxCommas {
		return fmt.Errorf("the glob %.60q is too large; it can have %d bytes, %d {} groups and %d commas", pattern, maxLength, maxGroups, maxCommas)
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf(`%q is not a valid glob; close each [ and {, or escape it with \`, pattern)
	}
	return nil
}

// matchFilter applies a checked include or exclude glob to an absolute path that a search from root has found.
// A glob without a slash matches the name; another matches the path from root, from the workspace or from /.
func (t *Tools) matchFilter(pattern, root, p string) bool {
	if !strings.Contains(pattern, "/") {
		return doublestar.MatchUnvalidated(pattern, path.Base(p))
	}
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, t.workspace+"/"), "./")
	for _, dir := range [...]string{root, t.workspace} {
		if rel, ok := strings.CutPrefix(p, dir+"/"); ok && doublestar.MatchUnvalidated(pattern, rel) {
			return true
		}
	}
	return path.IsAbs(pattern) && doublestar.MatchUnvalidated(pattern, p)
}

// walkNotes says why a search may have missed something. Ignored files are only worth a word when it found nothing.
func walkNotes(ctx context.Context, stats walk.Stats, empty bool) string {
	var notes string
	if ctx.Err() != nil {
		notes += fmt.Sprintf("[The search was stopped before its end; it may take %v. Narrow the path.]\n", maxDuration)
	}
	if stats.Unreadable > 0 {
		notes += fmt.Sprintf("[%s could not be read.]\n", count(stats.Unreadable, "path"))
	}
	if empty && stats.Ignored > 0 {
		notes += fmt.Sprintf("[Ignore files excluded %s; to search one, give it as path.]\n", count(stats.Ignored, "path"))
	}
	return notes
}
