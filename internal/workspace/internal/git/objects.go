package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Has returns those of ids that r has an object for.
func (r *Repo) Has(ctx context.Context, ids []string) (found []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	s, err := r.scratchWith(nil)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	out, err := s.run(ctx, oneEachLine(ids), "cat-file", "--batch-check=%(objectname)")
	for line := range strings.Lines(out) {
		// For an object that it lacks, git prints "ID missing".
		if id := strings.TrimSpace(line); validID(id) {
			found = append(found, id)
		}
	}
	return found, err
}

// Blobs calls take with the content of each of ids that r has.
func (r *Repo) Blobs(ctx context.Context, ids []string, take func(id string, size int64, content io.Reader) error) error {
	found, err := r.Has(ctx, ids)
	if len(found) == 0 || err != nil {
		return err
	}
	s, err := r.scratchWith(nil)
	if err != nil {
		return err
	}
	defer s.remove()
	return s.blobs(ctx, found, take)
}

// MayHold reports whether a private git folder may have an object of its own under id. A no is certain.
func MayHold(dir, id string) bool {
	top, err := nofollow.Open(dir)
	if err != nil {
		return false
	}
	defer top.Close()
	if _, err := top.Lstat("objects/" + id[:2] + "/" + id[2:]); !nofollow.IsMissing(err) {
		return true
	}
	packs, err := top.Sub("objects/pack")
	if err != nil {
		return !nofollow.IsMissing(err)
	}
	defer packs.Close()
	names, err := packs.Names()
	return len(names) > 0 || err != nil
}

// MayHave is MayHold for the repository of the working tree work, with all that it borrows. It runs no git.
func MayHave(work, id string) bool {
	dir := filepath.Join(work, ".git")
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	objectsLieElsewhere := !info.IsDir() || read(dir, "objects/info/alternates") != ""
	return objectsLieElsewhere || MayHold(dir, id)
}

// blobs calls take with the content of each object, all of which s must have.
func (s scratch) blobs(ctx context.Context, ids []string, take func(id string, size int64, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	out, feed := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		feed.CloseWithError(s.stream(ctx, oneEachLine(ids), feed, "cat-file", "--batch"))
	}()
	defer func() {
		out.Close()
		<-ended
	}()
	// For each object git prints "ID blob SIZE", the content, and a newline.
	in := bufio.NewReader(out)
	for _, id := range ids {
		line, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(line, id+" blob ")), 10, 64)
		if err != nil {
			return fmt.Errorf("%s is no file's content", id)
		}
		content := &io.LimitedReader{R: in, N: size}
		if err := take(id, size, content); err != nil {
			return err
		}
		// Skip what take has not read, and the newline.
		if _, err := in.Discard(int(content.N) + 1); err != nil {
			return err
		}
	}
	return nil
}

// oneEachLine writes a list as `git cat-file` reads it.
func oneEachLine(ids []string) io.Reader { return strings.NewReader(strings.Join(ids, "\n") + "\n") }
