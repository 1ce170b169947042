package git

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// packedFile lists, beside a folder of objects, the ids from which all in that folder was reached.
const packedFile = "packed"

// PackReachable returns a folder of objects, in dir, with all that a private git folder of r reaches: from refs, from the commits in
// more, and from r's index but for its hidden paths. Objects that only a stash, a log or nothing reaches stay out.
// What an earlier call put there stays, and is not packed again.
func (r *Repo) PackReachable(ctx context.Context, dir string, refs Refs, more, hidden []string) (string, error) {
	objects := filepath.Join(dir, "objects")
	if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o755); err != nil {
		return "", err
	}
	files, err := r.indexFiles()
	if err != nil {
		return "", err
	}
	all := map[string]string{"shallow": read(r.Common, "shallow")}
	maps.Copy(all, files)
	s, err := r.scratchWith(all)
	if err != nil {
		return "", err
	}
	defer s.remove()
	wanted, err := s.stagedBlobs(ctx, hidden)
	if err != nil {
		return "", err
	}
	for name, id := range refs.IDs {
		if isCopiedRef(name) {
			wanted = append(wanted, id)
		}
	}
	picked := strings.Fields(read(r.Dir, "CHERRY_PICK_HEAD") + " " + read(r.Dir, "REVERT_HEAD"))
	wanted = slices.Concat(wanted, more, r.Merging(), picked, []string{refs.Head})
	packed, _ := readFile(dir, packedFile, maxLarge) // Without it, all is packed again.
	had := strings.Fields(string(packed))
	slices.Sort(had)
	wanted = slices.DeleteFunc(wanted, func(id string) bool {
		_, isPacked := slices.BinarySearch(had, id)
		return isPacked || !validID(id)
	})
	if len(wanted) == 0 {
		return objects, nil
	}
	if err := s.pack(ctx, filepath.Join(objects, "pack"), wanted, had); err != nil {
		return "", err
	}
	return objects, os.WriteFile(filepath.Join(dir, packedFile), []byte(strings.Join(append(had, wanted...), "\n")), 0o600)
}

// stagedBlobs returns the ids of the files in the index.
func (s scratch) stagedBlobs(ctx context.Context, hidden []string) (ids []string, err error) {
	out, err := s.run(ctx, nil, "ls-files", "--stage", "-z")
	for _, line := range splitZeroEnded(out) {
		facts, path, _ := strings.Cut(line, "\t")
		const submodule = "160000"
		if fields := strings.Fields(facts); len(fields) == 3 && fields[0] != submodule && !nofollow.UnderAny(hidden, path) {
			ids = append(ids, fields[1])
		}
	}
	return ids, err
}

// pack adds a pack to folder, of the objects that wanted reaches and had does not.
func (s scratch) pack(ctx context.Context, folder string, wanted, had []string) error {
	var span strings.Builder
	for _, id := range wanted {
		span.WriteString(id + "\n")
	}
	for _, id := range had {
		span.WriteString("^" + id + "\n")
	}
	list, err := os.Create(s.path("list"))
	if err != nil {
		return err
	}
	defer list.Close()
	// The user may have collected a commit that the session knows of, and a partial clone lacks objects.
	err = s.stream(ctx, strings.NewReader(span.String()), list, "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin")
	if err != nil {
		return err
	}
	if _, err := list.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = s.run(ctx, list, "pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--compression=1", filepath.Join(folder, "pack"))
	return err
}
