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
	c := &chooser{
		tools:      t,
		defaults:   a.UseDefaultExcludes == nil || *a.UseDefaultExcludes,
		limit:      limit + maxFiles,
		seen:       map[string]bool{},
		passedOver: shortlist[string]{limit: maxLeftOut},
	}
	for _, pattern := range a.Exclude {
		if err := checkGlob(pattern); err != nil {
			return choice{}, err
		}
		c.excludes = append(c.excludes, strings.TrimSuffix(pattern, "/"))
	}
	for _, name := range slices.Concat(a.Paths, a.Include) {
		c.add(ctx, name)
	}
	for _, item := range slices.Compact(c.passedOver.sorted()) {
		c.leftOut = append(c.leftOut, t.show(item.key)+" "+item.value)
	}
	return c.choice, ctx.Err()
}

// chooser makes a choice.
type chooser struct {
	choice
	tools    *Tools
	excludes []string
	// defaults says that ignored files, dependencies and build output are left out.
	defaults bool
	// limit is how many files are kept, and seen has those that are.
	limit int
	seen  map[string]bool
	// passedOver has the reason for each path that a walk skipped without being asked to.
	passedOver shortlist[string]
}

// add takes the files that one path, folder or glob names.
func (c *chooser) add(ctx context.Context, name string) {
	found := shortlist[struct{}]{limit: c.limit}
	stats, err := c.find(ctx, name, func(p string) { found.add(p, 1, struct{}{}) })
	total := int(found.total.Load())
	if err == nil && total == 0 {
		err = fmt.Errorf("%s matches no file that is not excluded", oneLine(name))
	}
	if err != nil {
		c.leftOut = append(c.leftOut, err.Error())
	}
	c.stats.Ignored += stats.Ignored
	c.stats.Unreadable += stats.Unreadable
	kept := found.sorted()
	c.more += total - len(kept)
	for _, item := range kept {
		if len(c.files) == c.limit {
			c.more++
		} else if !c.seen[item.key] {
			c.seen[item.key] = true
			c.files = append(c.files, item.key)
		}
	}
}

// find calls found, from several goroutines, with each file that name stands for.
func (c *chooser) find(ctx context.Context, name string, found func(string)) (walk.Stats, error) {
	t := c.tools
	filter := walk.Config{Unfiltered: !c.defaults, Skip: c.skips}
	// A name that exists is no glob, even if it reads like one: app/[id]/page.tsx.
	resolved, info, err := t.stat(name)
	switch {
	case err != nil && strings.ContainsAny(name, "*?[{"):
		return t.expand(ctx, t.workspace, name, filter, found)
	case err != nil:
		return walk.Stats{}, err
	case info.IsDir():
		return t.expand(ctx, resolved, "**", filter, found)
	case !c.excluded(t.workspace, resolved):
		found(resolved)
	}
	return walk.Stats{}, nil
}

func (c *chooser) skips(e walk.Entry) bool {
	root := strings.TrimSuffix(e.Path, "/"+e.Rel)
	switch {
	case c.excluded(root, e.Path):
	case c.tools.hidden[e.Path]:
		c.passedOver.add(e.Path, 1, "is hidden by the sandbox's profile")
	case c.defaults && excludedByDefault(e):
		c.passedOver.add(e.Path, 1, "is excluded by default")
	default:
		return false
	}
	return true
}

// excluded reports whether the call excludes a path that a search from root has found.
func (c *chooser) excluded(root, p string) bool {
	return slices.ContainsFunc(c.excludes, func(pattern string) bool { return c.tools.matchFilter(pattern, root, p) })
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
