package workspace

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

type digest [sha256.Size]byte

// version is a file's content and git's mode for it. The zero version is no file.
type version struct {
	mode uint32
	pack *pack
	at   span
}

func (v version) exists() bool            { return v.mode != 0 }
func (v version) open() *io.SectionReader { return v.pack.open(v.at) }

// version returns e as its baseline has it.
func (e *entry) version(content *pack) version {
	if !e.isFile() {
		return version{}
	}
	return version{git.Mode(e.user.Mode), content, e.content}
}

// equal reports whether two versions are known to be the same.
func (v version) equal(other version) bool {
	if v.mode != other.mode || v.at.Kept != other.at.Kept || v.at.Size != other.at.Size {
		return false
	}
	return sameBytes(v.open(), other.open(), v.at.Size)
}

// equalButForCRLF reports whether v is stored, or is so once git has turned its line endings to LF.
func (v version) equalButForCRLF(stored version) bool {
	if v.mode != stored.mode || v.isLink() || v.at.Size <= stored.at.Size || v.at.Size > maxText {
		return v.equal(stored)
	}
	return strings.ReplaceAll(v.start(maxText), "\r\n", "\n") == stored.start(maxText)
}

// isAt reports whether the file rel of d is known to be v.
func (v version) isAt(d *nofollow.Dir, rel string) bool {
	content, st, err := d.Content(rel)
	if err != nil {
		return false
	}
	defer content.Close()
	return v.at.Kept && v.mode == git.Mode(st.Mode) && v.at.Size == st.Size && sameBytes(v.open(), content, st.Size)
}

// sameFile reports whether two folders hold the same file under name.
func sameFile(a, b *nofollow.Dir, name string) bool {
	one, st, err := a.Content(name)
	if err != nil {
		return false
	}
	defer one.Close()
	other, otherSt, err := b.Content(name)
	if err != nil {
		return false
	}
	defer other.Close()
	return git.Mode(st.Mode) == git.Mode(otherSt.Mode) && st.Size == otherSt.Size && sameBytes(one, other, st.Size)
}

// sameBytes reports whether both readers give the same size bytes.
func sameBytes(a, b io.Reader, size int64) bool {
	buf := make([]byte, 2*min(size, 64<<10))
	for size > 0 {
		n := min(size, int64(len(buf)/2))
		_, errA := io.ReadFull(a, buf[:n])
		_, errB := io.ReadFull(b, buf[n:2*n])
		if errors.Join(errA, errB) != nil || !bytes.Equal(buf[:n], buf[n:2*n]) {
			return false
		}
		size -= n
	}
	return true
}

// untouched reports whether the file rel of the private copy, which now has st, is still e. Without e's content
// the stamp has to do.
func (e *entry) untouched(content *pack, private *nofollow.Dir, rel string, st nofollow.Stat) bool {
	if !e.content.Kept {
		return e.copy.Stat == st
	}
	return e.copy.vouches(st) || st.Size == e.content.Size && e.version(content).isAt(private, rel)
}

func (v version) isLink() bool { return v.mode == git.ModeSymlink }

// start returns the first n bytes of v.
func (v version) start(n int64) string {
	data, _ := io.ReadAll(io.LimitReader(v.open(), n))
	return string(data)
}
