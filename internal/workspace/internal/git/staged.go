package git

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Staged is a file as a repository's index has it.
type Staged struct {
	ID string
	// The stamp that the file had when git last read it. Git keeps 32 bits of the size and the inode.
	ctime, mtime int64
	size, inode  uint32
	// racy says that the file could have been written again within the tick in which git read it.
	racy bool
}

// Vouches reports whether git has seen a file with this very stamp, so that it holds what was staged.
func (s Staged) Vouches(st nofollow.Stat) bool {
	return !s.racy && s.ctime == st.Ctime && s.mtime == st.Mtime && s.size == uint32(st.Size) && s.inode == uint32(st.Ino)
}

// looksUnchanged is a weaker Vouches that compares only the size and the time of modification.
func (s Staged) looksUnchanged(st nofollow.Stat) bool {
	return s.mtime == st.Mtime && int64(s.size) == st.Size
}

// StagedFiles returns the files of r's index by path, but for those in conflict. It does not look at the working tree.
func (r *Repo) StagedFiles(ctx context.Context) (map[string]Staged, error) {
	info, err := os.Lstat(filepath.Join(r.Dir, "index"))
	if err != nil {
		return nil, err
	}
	index, err := r.indexFiles()
	if err != nil {
		return nil, err
	}
	s, err := r.scratchWith(index)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	// The listing is about three times as large as the index.
	listing := bytes.NewBuffer(make([]byte, 0, 3*len(index["index"])))
	err = s.stream(ctx, nil, &bounded.Writer{W: listing, Limit: maxLarge}, "ls-files", "-z", "--stage", "--debug")
	if err != nil {
		return nil, err
	}
	return parseStaged(listing.String(), info.ModTime()), nil
}

// parseStaged reads entries of the form "MODE ID STAGE\tPATH\x00", each followed by indented lines with its stamp.
// Git does not promise the form of those lines. A stamp that is not understood vouches for no file.
func parseStaged(listing string, written time.Time) map[string]Staged {
	files := make(map[string]Staged, strings.Count(listing, "\x00"))
	for listing != "" {
		var head, line string
		head, listing, _ = strings.Cut(listing, "\x00")
		facts, path, _ := strings.Cut(head, "\t")
		_, facts, _ = strings.Cut(facts, " ")
		id, stage, _ := strings.Cut(facts, " ")
		file := Staged{ID: id}
		for strings.HasPrefix(listing, "  ") {
			line, listing, _ = strings.Cut(listing[2:], "\n")
			file.readStamp(line)
		}
		file.racy = file.mtime >= written.UnixNano()
		if stage == "0" && validID(id) {
			files[path] = file
		}
	}
	return files
}

func (s *Staged) readStamp(line string) {
	for field := range strings.SplitSeq(line, "\t") {
		name, value, _ := strings.Cut(field, ": ")
		switch name {
		case "ctime":
			s.ctime = nanoseconds(value)
		case "mtime":
			s.mtime = nanoseconds(value)
		case "size":
			s.size = uint32(number(value))
		case "ino":
			s.inode = uint32(number(value))
		}
	}
}

func nanoseconds(text string) int64 {
	seconds, fraction, _ := strings.Cut(text, ":")
	return number(seconds)*int64(time.Second) + number(fraction)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
