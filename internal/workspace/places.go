package workspace

// A place is an ignored file or folder, such as node_modules, that the container has for itself in place of the
// user's. In a private copy it lies where it belongs. In the user's own folder it is a mount.

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// Place is such a file or folder.
type Place struct {
	// Path is relative to the workspace, and At to the session's folder for this package.
	Path, At string
	// Empty says that Open has just made the copy or the mount, so that nothing is there.
	Empty bool
}

// isPrivate reports whether a folder of the user's is to be covered with one of the container's own.
func (o *opening) isPrivate(rel string) bool {
	if o.Policy.Mode != profiles.Review && o.private.Match(pattern.Fold(rel)) {
		return true
	}
	name := path.Base(rel)
	return (name == ".venv" || name == "venv") && o.lacksInterpreter(rel)
}

// lacksInterpreter reports whether rel is a Python environment whose interpreter lies in the user's home, out of the
// container's sight. It would not work there, and making it anew would wreck it for the user.
func (o *opening) lacksInterpreter(rel string) bool {
	folder, err := nofollow.Open(o.Root)
	if err != nil {
		return false
	}
	defer folder.Close()
	const maxSettings = 64 << 10
	settings, _ := folder.ReadFile(rel+"/pyvenv.cfg", maxSettings) // Without that file it is no Python environment.
	for line := range strings.Lines(string(settings)) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) != "home" {
			continue
		}
		home := path.Clean(strings.TrimSpace(value))
		mounted := slices.ContainsFunc(o.Extra, func(m profiles.Mount) bool { return dirs.Within(m.Target, home) })
		return dirs.Within(o.Dirs.Home, dirs.Resolve(home)) && !dirs.Within(o.Root, home) && !mounted
	}
	return false
}

// preparePrivate makes, in a live workspace, the private folders that do not exist yet, since a mount needs a mount point.
func (o *opening) preparePrivate(folder *nofollow.Dir) {
	o.private = pattern.NewSet(o.Policy.Private)
	if o.Policy.Mode != profiles.Live {
		return
	}
	for _, entry := range slices.Concat(o.Policy.Private, o.Places) {
		rel := strings.TrimPrefix(path.Clean(entry), "/")
		folded := pattern.Fold(rel)
		isGlob := strings.ContainsAny(rel, `*?[]{}\`)
		if !isGlob && o.private.Match(folded) && !isGit(folded) {
			// If this fails, it exists already, or the container could not make it either.
			_ = folder.In(rel, func(parent *nofollow.Dir, name string) error { return parent.Mkdir(name, 0o755) })
		}
	}
}

// leaveOutPlaces keeps the user's own version of each place out of a private copy. A copy keeps the places that it
// began with. One that the user tracks, hides or no longer ignores is no place.
func (o *opening) leaveOutPlaces(sv *survey, useCopy, isNew bool) {
	o.state.Mounted = nil
	if !useCopy {
		o.state.Places = nil
		return
	}
	if isNew {
		o.plan.newCopy = true
		o.state.Places = sv.stillIgnored(o.Places)
	}
	if isNew && o.Uninstalled {
		sv.root.walk("", func(rel string, e *entry) {
			installed := isDependencies(e.name) || o.private.Match(pattern.Fold(rel))
			if installed && e.isDir() && !nofollow.UnderAny(o.state.Places, rel) {
				o.state.Places = append(o.state.Places, rel)
			}
		})
	}
	o.state.Places = slices.DeleteFunc(o.state.Places, func(rel string) bool {
		e := sv.root.find(rel)
		switch {
		case !sv.root.hasRoomFor(rel):
			return true
		case e == nil || e.role == leftOut:
			return false
		case e.role != ignored || e.holdsOrdinary():
			return true
		}
		e.role, e.kids = leftOut, nil
		return false
	})
}

// stillIgnored returns the places that the user's rules ignore or keep private. Any other would be in the diff.
func (sv *survey) stillIgnored(places []string) []string {
	top := outerIgnore(sv.outer).Within("", sv.root.rules, ignoreLimit)
	return slices.DeleteFunc(slices.Clone(places), func(place string) bool {
		rules, e, rel := top, sv.root, ""
		for name := range strings.SplitSeq(place, "/") {
			e = e.kid(name)
			rel = nofollow.Join(rel, name)
			if rules.Ignores(rel, true) || rel == place && rules.Ignores(rel, false) {
				return false
			}
			if e != nil {
				rules = rules.Within(rel, e.rules, ignoreLimit)
			}
		}
		return !sv.private.Match(pattern.Fold(place))
	})
}

// hasRoomFor reports whether each name above rel is a folder that the session is given, or is missing.
func (e *entry) hasRoomFor(rel string) bool {
	name, rest, deeper := strings.Cut(rel, "/")
	kid := e.kid(name)
	return !deeper || kid == nil || kid.isDir() && kid.hasRoomFor(rest)
}

// makePlaceFolders gives a new copy the folders above its places. The user may lack one that holds only ignored files,
// as .yarn does under the rule .yarn/*.
func (o *opening) makePlaceFolders() error {
	if !o.plan.newCopy || len(o.state.Places) == 0 {
		return nil
	}
	top, err := nofollow.Own(o.path(copyDir))
	if err != nil {
		return err
	}
	defer top.Close()
	for _, rel := range o.state.Places {
		dir, _ := nofollow.Split(rel)
		folder, err := top.MakeSub(dir)
		if err != nil {
			return err
		}
		folder.Close()
	}
	return nil
}

// isPlace reports whether a comparison has come to a place, which is no part of a diff.
func (st *state) isPlace(at scope) bool {
	if !slices.Contains(st.Places, at.rel) {
		return false
	}
	return at.ignoredAt != "" || pattern.NewSet(st.Policy.Private).Match(pattern.Fold(at.rel))
}

// staysUnlisted reports whether a comparison lists the folder rel only if it comes to need it. A place such as
// node_modules often has most of the copy's files.
func (st *state) staysUnlisted(rel string) bool {
	return slices.Contains(st.Places, rel) && !slices.Contains(st.Placed, rel)
}

// holdsOrdinary reports whether e, or anything beneath it, belongs in a diff.
func (e *entry) holdsOrdinary() bool {
	return e != nil && (e.role == ordinary || slices.ContainsFunc(e.kids, (*entry).holdsOrdinary))
}

// Places returns those of the wanted paths that the container of an open workspace has for itself.
func (w *Workspace) Places(wanted []string) ([]Place, error) {
	st, err := readState(w.dir)
	if err != nil {
		return nil, err
	}
	var places []Place
	for _, rel := range wanted {
		if slices.Contains(st.Places, rel) {
			places = append(places, Place{Path: rel, At: path.Join(copyDir, rel), Empty: w.plan.newCopy})
			continue
		}
		at := path.Join(nativeDir, nameFor(rel))
		holder, _, _ := w.plan.holder(path.Join(st.Root, rel))
		if holder.Source == path.Join(w.dir, at) {
			places = append(places, Place{Path: rel, At: at, Empty: isEmptyFolder(holder.Source)})
		}
	}
	return places, nil
}

func isEmptyFolder(dir string) bool {
	folder, err := nofollow.Own(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, err := folder.Names()
	return err == nil && len(names) == 0
}

// MadePlaces returns the ignored files and folders that the session made or changed, each whole. No container of the
// session may be running.
func (w *Workspace) MadePlaces(ctx context.Context) ([]Place, error) {
	s, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	var places []Place
	if !s.state.Copy {
		for _, rel := range s.state.Mounted {
			places = append(places, Place{Path: rel, At: path.Join(nativeDir, nameFor(rel))})
		}
		return places, nil
	}
	given, err := s.readBaseline()
	if given == nil {
		return nil, err
	}
	top, err := nofollow.Own(s.path(copyDir))
	if err != nil {
		return nil, err
	}
	defer top.Close()
	node, err := top.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	return s.changedPlaces(given, node), nil
}

// changedPlaces compares the copy with its baseline, and returns the outermost ignored paths that differ.
func (s *store) changedPlaces(baseline *entry, copied *nofollow.Node) (places []Place) {
	private := pattern.NewSet(s.state.Policy.Private)
	var visit func(given *entry, node *nofollow.Node, dir string, rules *gitignore.Rules)
	visit = func(given *entry, node *nofollow.Node, dir string, rules *gitignore.Rules) {
		rules = rules.Within(dir, given.rules, ignoreLimit)
		for _, kid := range node.Kids {
			rel, e := nofollow.Join(dir, kid.Name), given.kid(kid.Name)
			isIgnored := given.role == ignored || rules.Ignores(rel, kid.Mode.IsDir()) || private.Match(pattern.Fold(rel))
			switch {
			case isGit(pattern.Fold(rel)) || s.state.hides(rel) || kid.IsSpecial() || !utf8.ValidString(rel):
				// None of these goes into an environment. Its record is JSON, which holds only UTF-8.
			case isIgnored && !e.holdsOrdinary():
				if e.differsFrom(kid) {
					places = append(places, Place{Path: rel, At: path.Join(copyDir, rel)})
				}
			case e.isDir() && kid.Mode.IsDir():
				visit(e, kid, rel, rules)
			case e == nil && kid.Mode.IsDir():
				visit(&entry{}, kid, rel, rules)
			}
		}
	}
	visit(baseline, copied, "", outerIgnore(s.state.Outer))
	return places
}

// differsFrom reports whether node holds a file that the session was not given like that.
func (e *entry) differsFrom(node *nofollow.Node) bool {
	if !node.Mode.IsDir() {
		return !e.isFile() || e.copy.Stat != node.Stat
	}
	return slices.ContainsFunc(node.Kids, func(kid *nofollow.Node) bool { return e.kid(kid.Name).differsFrom(kid) })
}
