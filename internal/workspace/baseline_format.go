package workspace

import (
	"encoding/binary"
	"io/fs"
)

// The flags of a stored entry.
const (
	flagKept = 1 << iota
	flagGone
)

// encodeTree returns the baseline file whose top folder is e.
func (e *entry) encodeTree() []byte {
	const usualEntrySize = 112
	out := make([]byte, 0, usualEntrySize*e.count())
	return e.encode(append(out, header...))
}

func (e *entry) count() int {
	n := 1
	for _, kid := range e.kids {
		n += kid.count()
	}
	return n
}

// encode writes numbers as varints, and a text after its length. With gob, this would be most of the time of a resume.
func (e *entry) encode(out []byte) []byte {
	out = appendText(out, e.name)
	out = appendText(out, e.rules)
	for _, s := range [...]stamp{e.user, e.copy} {
		for _, n := range [...]int64{int64(s.Mode), s.Size, s.Mtime, s.Ctime, int64(s.Ino), bit(s.unsure)} {
			out = binary.AppendVarint(out, n)
		}
	}
	flags := bit(e.content.Kept)*flagKept | bit(e.gone)*flagGone
	for _, n := range [...]int64{int64(e.role), flags, e.content.Offset, e.content.Size, int64(len(e.kids))} {
		out = binary.AppendVarint(out, n)
	}
	for _, kid := range e.kids {
		out = kid.encode(out)
	}
	return out
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendVarint(out, int64(len(text))), text...)
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// decoder reads what encode wrote. Its methods return no error: check bad at the end.
type decoder struct {
	data []byte
	bad  bool
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.bad = true
		return 0
	}
	d.data = d.data[size:]
	return n
}

// length reads the length of a text or a list, which cannot be more than the bytes that are left.
func (d *decoder) length() int {
	n := d.number()
	d.bad = d.bad || n < 0 || n > int64(len(d.data))
	if d.bad {
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.length()
	text := string(d.data[:n])
	d.data = d.data[n:]
	return text
}

func (d *decoder) entry(e *entry) {
	e.name = d.text()
	e.rules = d.text()
	for _, s := range [...]*stamp{&e.user, &e.copy} {
		s.Mode = fs.FileMode(d.number())
		s.Size = d.number()
		s.Mtime = d.number()
		s.Ctime = d.number()
		s.Ino = uint64(d.number())
		s.unsure = d.number() != 0
	}
	e.role = role(d.number())
	flags := d.number()
	e.gone = flags&flagGone != 0
	e.content = span{Kept: flags&flagKept != 0, Offset: d.number(), Size: d.number()}
	kids := make([]entry, d.length())
	e.kids = make([]*entry, len(kids))
	for i := range kids {
		e.kids[i] = &kids[i]
		d.entry(e.kids[i])
	}
}
