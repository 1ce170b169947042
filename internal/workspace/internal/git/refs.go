package git

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Heads is the prefix of a branch's reference.
const Heads = "refs/heads/"

// StashRef names the latest entry of the stash.
const StashRef = "refs/stash"

// The most that is read of the file of all references, and of the file of one.
const (
	maxPackedRefs = 64 << 20
	maxLooseRef   = 1 << 10
)

// Refs is a repository's references. Every name and object id in it is well formed.
type Refs struct {
	// Branch is the reference that HEAD names, or "" if it is detached.
	Branch string
	// Head is HEAD's commit, or "" before the first one.
	Head string
	IDs  map[string]string
	// Stashes are the stash's entries beneath the latest, newest first. Only ReadRefs fills them in.
	Stashes []string
}

// Refs reads r's references.
func (r *Repo) Refs(ctx context.Context) (Refs, error) {
	if storage := r.own.Get("extensions.refstorage"); storage != "" && storage != "files" {
		return Refs{}, fmt.Errorf("its references are stored as %q; `git refs migrate --ref-format=files` converts them", storage)
	}
	return readRefs(ctx, r.Dir, r.Common)
}

// ReadRefs reads the references of a git folder that a container wrote.
func ReadRefs(ctx context.Context, dir string) (Refs, error) {
	refs, err := readRefs(ctx, dir, dir)
	if err != nil || refs.IDs[StashRef] == "" {
		return refs, err
	}
	// The stash's entries are the lines of its log, oldest first. The second field of a line is the entry's id.
	for line := range strings.Lines(read(dir, "logs/"+StashRef)) {
		if fields := strings.Fields(line); len(fields) > 1 && validID(fields[1]) && fields[1] != refs.IDs[StashRef] {
			refs.Stashes = append(refs.Stashes, fields[1])
		}
	}
	slices.Reverse(refs.Stashes)
	return refs, nil
}

func readRefs(ctx context.Context, dir, common string) (Refs, error) {
	refs := Refs{IDs: map[string]string{}}
	d, err := nofollow.Open(common)
	if err != nil {
		return refs, err
	}
	defer d.Close()
	packed, err := d.ReadFile("packed-refs", maxPackedRefs)
	if err != nil && !nofollow.IsMissing(err) {
		return refs, err
	}
	for line := range strings.Lines(string(packed)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs.add(name, id)
	}
	if err := refs.addLoose(ctx, d); err != nil && !nofollow.IsMissing(err) {
		return refs, err
	}
	head := strings.TrimSpace(read(dir, "HEAD"))
	branch, isBranch := strings.CutPrefix(head, "ref: ")
	switch {
	case isBranch && ValidRef(branch):
		refs.Branch, refs.Head = branch, refs.IDs[branch]
	case validID(head):
		refs.Head = head
	default:
		return Refs{}, errors.New("its HEAD names no branch or commit")
	}
	return refs, nil
}

func (r Refs) addLoose(ctx context.Context, common *nofollow.Dir) error {
	d, err := common.Sub("refs")
	if err != nil {
		return err
	}
	defer d.Close()
	root, err := d.Scan(ctx, nil)
	if err != nil {
		return err
	}
	root.Walk("", func(rel string, n *nofollow.Node) bool {
		if n.Mode.IsRegular() {
			id, _ := d.ReadFile(rel, maxLooseRef)
			r.add("refs/"+rel, strings.TrimSpace(string(id)))
		}
		return ctx.Err() == nil
	})
	return ctx.Err()
}

func (r Refs) add(name, id string) {
	if validID(id) && ValidRef(name) {
		r.IDs[name] = id
	}
}

// packed writes the references that keep accepts as a packed-refs file.
func (r Refs) packed(keep func(name string) bool) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.IDs)) {
		if keep(name) {
			b.WriteString(r.IDs[name] + " " + name + "\n")
		}
	}
	return b.String()
}

// Sum changes whenever a reference or HEAD does.
func (r Refs) Sum() string {
	all := r.packed(func(string) bool { return true })
	sum := sha256.Sum256([]byte(r.Branch + " " + r.Head + "\n" + all + strings.Join(r.Stashes, " ")))
	return hex.EncodeToString(sum[:16])
}

// Tips returns the commits of HEAD and of the branches, by reference.
func (r Refs) Tips() map[string]string {
	tips := map[string]string{}
	for name, id := range r.IDs {
		if strings.HasPrefix(name, Heads) {
			tips[name] = id
		}
	}
	if r.Head != "" {
		tips["HEAD"] = r.Head
	}
	return tips
}

func validID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}

// ValidRef reports whether git takes name as a reference beneath refs/.
func ValidRef(name string) bool {
	// The rules are those of `git help check-ref-format`.
	switch {
	case !strings.HasPrefix(name, "refs/"), strings.HasSuffix(name, "."):
		return false
	case strings.Contains(name, ".."), strings.Contains(name, "@{"):
		return false
	case strings.ContainsAny(name, "~^:?*[\\\x7f"), strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }):
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}
