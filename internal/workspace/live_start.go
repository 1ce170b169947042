package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

const (
	runFile = "live"
	// runPrefix and a number name the pack with the files that git could not give back.
	runPrefix = "live-"
)

// liveRun is the user's folder as it was before a live container started.
type liveRun struct {
	Pack string
	// Files are those that TakeBack can bring back.
	Files []startFile
	// Skipped are the files and folders that it leaves alone: hidden, ignored or unreadable.
	Skipped []string
	// Rules has the text of each folder's .gitignore.
	Rules map[string]string
	Outer []outerRules
}

// startFile is a file at the start of a live run. With neither an ID nor content, it was too large to save.
type startFile struct {
	Path string
	Stat nofollow.Stat
	// Young says that it could have been written again with no change to Stat.
	Young bool
	// ID is set if git has the content, and At if it was saved.
	ID string
	At span
}

// startScanner makes a liveRun. A file whose stamp git vouches for is not even opened.
type startScanner struct {
	*survey
	run     liveRun
	content *pack
	// earlier has the files of the last run, and reusable says that their content is in this run's pack.
	earlier  map[string]*startFile
	reusable bool
	// saved counts the bytes that the run needs in its pack, and tooLarge names the files that do not fit.
	saved    int64
	tooLarge []string
}

// startScope is what a folder hands down to its files.
type startScope struct {
	rel string
	// repo is the repository that the folder belongs to, or nil. lead is the way from its top to the folder.
	repo   *git.Repo
	lead   string
	staged map[string]git.Staged
	// settled are the ignore rules as git's index has them. A session may have written any rule that is not staged.
	settled *gitignore.Rules
	// edited is the Ctime of the latest .gitignore, here or above, that has unstaged edits. It is zero if none has.
	edited int64
	// ignored says that the settled rules ignore the folder.
	ignored bool
}

// saveBeforeLive saves what git could not give back. The container may not start if it fails.
func (o *opening) saveBeforeLive(ctx context.Context, sv *survey) error {
	if err := o.startRun(ctx, sv); err != nil {
		return fault.New(fault.Startup, fmt.Errorf("save your uncommitted files for `sandbox undo`: %w", err),
			"A live session starts only once they are saved. Make room, or use a profile in review mode.")
	}
	return nil
}

func (o *opening) startRun(ctx context.Context, sv *survey) error {
	last, _, err := readGob[liveRun](o.path(runFile))
	if err != nil {
		return err
	}
	l, err := o.readLedger()
	if err != nil {
		return err
	}
	s := &startScanner{survey: sv, earlier: make(map[string]*startFile, len(last.Files))}
	s.run = liveRun{Pack: last.Pack, Outer: sv.outer, Rules: map[string]string{}}
	var needed int64
	for i, f := range last.Files {
		s.earlier[f.Path] = &last.Files[i]
		needed += f.At.Size
	}
	// A pack only grows, so one that is mostly old versions is replaced.
	info, err := os.Stat(o.path(last.Pack))
	s.reusable = last.Pack != "" && err == nil && info.Size() <= 2*needed+minWaste
	if !s.reusable {
		s.run.Pack = runPrefix + strconv.Itoa(l.Started+1)
	}
	if s.content, err = o.openPack(s.run.Pack); err != nil {
		return err
	}
	defer s.content.close()
	sizeBefore := s.content.end.Load()
	if err := s.visit(ctx, sv.root, s.top(ctx)); err != nil {
		return err
	}
	if len(s.tooLarge) > 0 {
		o.plan.warn("`sandbox undo` cannot bring back %s: of your uncommitted files it saves %d MiB a file and %d GiB in all",
			someOf(s.tooLarge), maxFile>>20, maxTotal>>30)
	}
	if s.content.end.Load() > sizeBefore {
		if err := s.content.file.Sync(); err != nil {
			return err
		}
	}
	if err := writeGob(o.path(runFile), s.run); err != nil {
		return err
	}
	if l.Started == 0 {
		l.SavedEveryStash = len(o.state.LiveStashes) == 0
	}
	l.Root, l.Repos = o.Root, o.state.Repos
	l.Started++
	l.StartedAt = time.Now()
	if err := o.writeLedger(l); err != nil {
		return err
	}
	return o.removeRunPacks(s.run.Pack)
}

// removeRunPacks removes the packs of live runs, but for one.
func (s *store) removeRunPacks(keep string) error {
	entries, err := os.ReadDir(s.dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), runPrefix) && e.Name() != keep {
			err = errors.Join(err, s.remove(e.Name()))
		}
	}
	return err
}

// top returns the scope of the workspace's own folder.
func (s *startScanner) top(ctx context.Context) startScope {
	at := startScope{settled: outerIgnore(s.outer)}
	switch {
	case s.repo != nil:
		at.enter(ctx, s.repo, "")
	case s.enclosing != nil:
		lead, _ := relative(s.enclosing.Work, s.Root)
		at.enter(ctx, s.enclosing, lead)
	}
	return at
}

// enter takes the files from here on as a repository's. If git cannot be asked, it vouches for none.
func (at *startScope) enter(ctx context.Context, repo *git.Repo, lead string) {
	at.repo, at.lead = repo, lead
	at.staged, _ = repo.StagedFiles(ctx)
}

func (s *startScanner) visit(ctx context.Context, dir *entry, at startScope) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if dir.kid(".git") != nil {
		work := nofollow.Join(s.Root, at.rel)
		if i := slices.IndexFunc(s.nested, func(r *git.Repo) bool { return r.Work == work }); i >= 0 {
			at.enter(ctx, s.nested[i], "")
		}
	}
	if dir.rules != "" {
		s.run.Rules[at.rel] = dir.rules
		at.settled = at.settled.Within(at.rel, s.settledRules(ctx, dir, &at), ignoreLimit)
	}
	for _, e := range dir.kids {
		inner := at
		inner.rel = nofollow.Join(at.rel, e.name)
		inner.lead = inner.rel
		if at.lead != at.rel {
			inner.lead = nofollow.Join(at.lead, e.name)
		}
		if e.role == ignored {
			inner.ignored = at.ignored || at.edited == 0 || at.settled.Ignores(inner.rel, e.isDir())
		}
		var err error
		switch {
		case !e.given() || e.name == ".git":
			s.run.Skipped = append(s.run.Skipped, inner.rel)
		case e.isDir():
			err = s.subfolder(ctx, e, inner)
		case s.shouldSave(e, inner):
			err = s.file(e, inner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// subfolder skips an ignored folder as a whole if nothing in it is saved.
func (s *startScanner) subfolder(ctx context.Context, dir *entry, at startScope) error {
	files, skipped := len(s.run.Files), len(s.run.Skipped)
	err := s.visit(ctx, dir, at)
	if dir.role == ignored && len(s.run.Files) == files {
		s.run.Skipped = append(s.run.Skipped[:skipped], at.rel)
	}
	return err
}

// shouldSave reports whether a file is saved. An ignored one is taken for output, unless a session could have written
// the rule after the user wrote the file.
func (s *startScanner) shouldSave(e *entry, at startScope) bool {
	return e.role == ordinary || s.earlier[at.rel] != nil || !at.ignored && e.user.Ctime <= at.edited
}

// settledRules returns a folder's .gitignore as git has it, and notes in at when it was edited since.
func (s *startScanner) settledRules(ctx context.Context, dir *entry, at *startScope) (rules string) {
	file := dir.kid(".gitignore")
	// Caches come with a .gitignore that ignores itself.
	if at.repo == nil || file == nil || file.role != ordinary {
		return dir.rules
	}
	staged, tracked := at.staged[nofollow.Join(at.lead, file.name)]
	if tracked && s.isStaged(staged, file, nofollow.Join(at.rel, file.name)) {
		return dir.rules
	}
	at.edited = max(at.edited, file.user.Ctime)
	if !tracked {
		return ""
	}
	// With no rules, more is saved.
	_ = at.repo.Blobs(ctx, []string{staged.ID}, func(_ string, _ int64, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, maxIgnoreFile))
		rules = string(text)
		return err
	})
	return rules
}

// isStaged reports whether the file rel holds just what git's index has.
func (s *startScanner) isStaged(staged git.Staged, e *entry, rel string) bool {
	if staged.Vouches(e.user.Stat) {
		return true
	}
	return e.user.Size <= maxFile && fileState{Size: e.user.Size, ID: staged.ID}.contentIsAt(s.folder, rel)
}

// file adds a file to the run, and saves its content unless git or the last run has it.
func (s *startScanner) file(e *entry, at startScope) error {
	file := startFile{Path: at.rel, Stat: e.user.Stat, Young: e.user.unsure}
	staged, tracked := at.staged[at.lead]
	earlier := s.earlier[at.rel]
	unchanged := earlier != nil && !earlier.Young && earlier.Stat == file.Stat
	switch {
	case tracked && (unchanged && earlier.ID == staged.ID || s.isStaged(staged, e, at.rel)):
		file.ID = staged.ID
	case e.user.Size > maxFile || s.saved+e.user.Size > maxTotal:
		s.tooLarge = append(s.tooLarge, at.rel)
	case unchanged && earlier.At.Kept && s.reusable:
		file.At = earlier.At
	default:
		content, st, err := s.folder.Content(at.rel)
		if nofollow.IsMissing(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, nofollow.ErrSpecial) {
			s.run.Skipped = append(s.run.Skipped, at.rel)
			return nil
		}
		if err != nil {
			return err
		}
		defer content.Close()
		if file.At, _, err = s.content.addFrom(content, st.Size); err != nil {
			return err
		}
	}
	s.saved += file.At.Size
	s.run.Files = append(s.run.Files, file)
	return nil
}

// repoFolders returns the working trees of the repositories that bear on the workspace.
func (sv *survey) repoFolders() (works []string) {
	for _, repo := range append([]*git.Repo{sv.repo, sv.enclosing}, sv.nested...) {
		if repo != nil {
			works = append(works, repo.Work)
		}
	}
	return works
}
