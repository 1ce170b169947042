//go:build linux

package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/walk"
)

// choice is the files that a read_many_files call names, and the reasons why others are not among them.
type choice struct {
	files   []string
	leftOut []string
	// more counts the files beyond those that were kept.
	more  int
	stats walk.Stats
}

// choose expands paths in their order. It keeps enough files to fill limit even if many prove unreadable.
func (t *Tools) choose(ctx context.Context, a tools.ReadManyFiles, limit int) (choice, error) {
	var c choice
	var excludes []string
	for _, pattern := range a.Exclude {
		if err := checkGlob(pattern); err != nil {
			return c, err
		}
		excludes = append(excludes, strings.TrimSuffix(pattern, "/"))
	}
	excluded := func(root, p string) bool {
		return slices.ContainsFunc(excludes, func(pattern string) bool { return t.matchFilter(pattern, root, p) })
	}
	defaults := a.UseDefaultExcludes == nil || *a.UseDefaultExcludes
	skipped := shortlist[string]{limit: maxLeftOut}
	filter := walk.Config{Unfiltered: !defaults, Skip: func(e walk.Entry) bool {
		switch {
		case excluded(strings.TrimSuffix(e.Path, "/"+e.Rel), e.Path):
		case t.hidden[e.Path]:
			skipped.add(e.Path, 1, "is hidden by the sandbox's profile")
		case defaults && excludedByDefault(e):
			skipped.add(e.Path, 1, "is excluded by default")
		default:
			return false
		}
		return true
	}}

	seen := map[string]bool{}
	for _, name := range slices.Concat(a.Paths, a.Include) {
		found := shortlist[struct{}]{limit: limit + maxFiles}
		add := func(p string) { found.add(p, 1, struct{}{}) }
		var stats walk.Stats
		// A name that exists is no glob, even if it reads like one: app/[id]/page.tsx.
		resolved, info, err := t.stat(name)
		switch {
		case err == nil && info.IsDir():
			stats, err = t.expand(ctx, resolved, "**", filter, add)
		case err == nil && !excluded(t.workspace, resolved):
			add(resolved)
		case err != nil && strings.ContainsAny(name, "*?[{"):
			stats, err = t.expand(ctx, t.workspace, name, filter, add)
		}
		if err == nil && found.total.Load() == 0 {
			err = fmt.Errorf("%s matches no file that is not excluded", oneLine(name))
		}
		if err != nil {
			c.leftOut = append(c.leftOut, err.Error())
		}
		c.stats.Ignored += stats.Ignored
		c.stats.Unreadable += stats.Unreadable
		kept := found.sorted()
		c.more += int(found.total.Load()) - len(kept)
		for _, item := range kept {
			if len(c.files) == found.limit {
				c.more++
			} else if !seen[item.key] {
				seen[item.key] = true
				c.files = append(c.files, item.key)
			}
		}
	}
	for _, item := range slices.Compact(skipped.sorted()) {
		c.leftOut = append(c.leftOut, t.show(item.key)+" "+item.value)
	}
	return c, ctx.Err()
}

// excludedByDefault reports whether e is dependencies, build output or a cache in most projects.
func excludedByDefault(e walk.Entry) bool {
	if e.IsDir() {
		return slices.Contains([]string{
			"node_modules", "bower_components", "vendor", ".venv", "venv", "dist", "build", "target", "coverage", ".next", ".nuxt",
			"__pycache__", ".pytest_cache", ".mypy_cache", ".tox", ".gradle", ".idea", ".hg", ".svn",
		}, e.Name)
	}
	return slices.Contains([]string{"package-lock.json", "pnpm-lock.yaml", "go.sum", ".DS_Store"}, e.Name) ||
		path.Ext(e.Name) == ".lock" || strings.HasSuffix(e.Name, ".min.js") || strings.HasSuffix(e.Name, ".min.css")
}
