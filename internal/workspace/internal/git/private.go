package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Private describes a git folder to make for a container. It gets no hook, no credential and no address of a remote.
type Private struct {
	// Dir must not exist yet.
	Dir string
	// Work is the working tree as the container sees it.
	Work string
	// Outer is the settings that the container has for every repository.
	Outer Config
}

// format is the settings without which git misreads r's files.
func (r *Repo) format() Config {
	if r.SHA256() {
		return Config{{"core.repositoryformatversion", "1"}, {"extensions.objectformat", "sha256"}}
	}
	return Config{{"core.repositoryformatversion", "0"}}
}

func (p Private) config() Config {
	return Config{
		{"core.bare", "false"}, {"core.worktree", p.Work}, {"core.logallrefupdates", "true"}, {"gc.auto", "0"},
		// A copy keeps a file's size and time of modification but not its inode, and git need not read it again.
		{"core.checkstat", "minimal"}, {"core.trustctime", "false"},
	}
}

// Borrow makes the folder a private counterpart of r that reads r's objects from the container's folders objects. The paths in
// hidden are missing or empty in the container, and git is told to take them as unchanged.
func (p Private) Borrow(ctx context.Context, r *Repo, refs Refs, objects, hidden []string) error {
	info, statErr := os.Lstat(filepath.Join(r.Dir, "index"))
	var skipped []string
	if len(hidden) > 0 {
		tracked, err := r.Tracked(ctx)
		if err != nil {
			return err
		}
		skipped = slices.DeleteFunc(slices.Clone(tracked), func(path string) bool { return !nofollow.UnderAny(hidden, path) })
	}
	data, err := r.indexSkipping(ctx, skipped)
	if err != nil {
		return err
	}
	config := slices.Concat(r.format(), p.config(), p.borrowedConfig(r), r.standInConfig())
	if len(skipped) > 0 {
		config = append(config, Setting{"sparse.expectfilesoutsideofpatterns", "true"})
	}
	head := refs.Head
	if refs.Branch != "" {
		head = "ref: " + refs.Branch
	}
	files := map[string]string{
		"HEAD":                    head + "\n",
		"config":                  config.String(),
		"index":                   string(data),
		"packed-refs":             refs.packed(isCopiedRef),
		"objects/info/alternates": strings.Join(objects, "\n") + "\n",
		"shallow":                 read(r.Common, "shallow"),
		"info/exclude":            r.Exclude() + "\n" + ExcludeLines(hidden),
		"info/sparse-checkout":    read(r.Dir, "info/sparse-checkout"),
		"info/attributes":         read(r.Common, "info/attributes"),
	}
	for _, name := range inProgressFiles() {
		files[name] = read(r.Dir, name)
	}
	if err := initialise(p.Dir, files); err != nil {
		return err
	}
	if data == nil || statErr != nil {
		return nil // The repository has no index.
	}
	// Git distrusts the stamps of files as young as the index, so the index keeps its age.
	return os.Chtimes(filepath.Join(p.Dir, "index"), time.Time{}, info.ModTime())
}

// isCopiedRef reports whether a private git folder gets the reference of this name.
func isCopiedRef(name string) bool {
	return strings.HasPrefix(name, Heads) || strings.HasPrefix(name, "refs/tags/") || strings.HasPrefix(name, "refs/remotes/")
}

// borrowedConfig is the part of r's settings that its private git folder gets.
func (p Private) borrowedConfig(r *Repo) Config {
	config := r.own.Only("core.filemode", "core.symlinks", "core.sparsecheckout", "core.sparsecheckoutcone")
	for _, s := range r.Config.Portable() {
		if s.Value != p.Outer.Get(s.Key) {
			config = append(config, s)
		}
	}
	// The container finds a file of the working tree at the same path.
	for _, s := range r.own.Only("core.excludesfile", "core.attributesfile") {
		if file := expandPath(r.host.Home, r.Work, s.Value); nofollow.Under(r.Work, file) {
			config = append(config, Setting{s.Key, file})
		}
	}
	// With this, `git checkout topic` finds origin/topic.
	for _, remote := range r.own.subsections("remote", "fetch") {
		if tracking := "refs/remotes/" + remote; ValidRef(tracking) {
			config = append(config, Setting{"remote." + remote + ".fetch", "+" + Heads + "*:" + tracking + "/*"})
		}
	}
	return config
}

// ExcludeLines returns ignore rules for exactly these paths, so that `git add -A` does not commit the masks of hidden files.
func ExcludeLines(paths []string) string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var lines strings.Builder
	for _, path := range paths {
		lines.WriteString("/" + literal.Replace(path) + "\n")
	}
	return lines.String()
}

// Fresh makes the folder a repository of one commit, which holds these files of work.
func (p Private) Fresh(ctx context.Context, work *nofollow.Dir, files []string, exclude string) error {
	config := append(p.config(), Setting{"core.repositoryformatversion", "0"}, Setting{"core.compression", "1"})
	err := initialise(p.Dir, map[string]string{"HEAD": headOnMain, "info/exclude": exclude})
	if err != nil {
		return err
	}
	stream, feed := io.Pipe()
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		feed.CloseWithError(writeCommit(feed, work, files))
	}()
	_, err = scratch(p.Dir).run(ctx, stream, "-c", "core.compression=1", "-c", "fastimport.unpackLimit=0",
		"fast-import", "--quiet", "--done", "--depth=0")
	stream.Close()
	<-fed
	if err == nil {
		_, err = scratch(p.Dir).run(ctx, nil, "-c", "core.protectNTFS=false", "read-tree", "HEAD")
	}
	// The configuration comes last, so that git on the host never learns of the working tree.
	return cmp.Or(err, os.WriteFile(filepath.Join(p.Dir, "config"), []byte(config.String()), 0o644))
}

// writeCommit writes the input of `git fast-import` for one commit of these files. It leaves out one that it cannot open.
func writeCommit(out io.Writer, work *nofollow.Dir, files []string) error {
	const message = "The workspace as the session found it\n"
	w := bufio.NewWriterSize(out, 64<<10)
	fmt.Fprintf(w, "commit %smain\ncommitter sandbox <sandbox@localhost> %d +0000\ndata %d\n%s", Heads, time.Now().Unix(), len(message), message)
	for _, path := range files {
		content, st, err := work.Content(path)
		if err != nil {
			continue
		}
		fmt.Fprintf(w, "M %o inline %s\ndata %d\n", Mode(st.Mode), Quote(path), st.Size)
		_, err = io.CopyN(w, content, st.Size)
		content.Close()
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
	}
	fmt.Fprint(w, "\ndone\n")
	return w.Flush()
}
