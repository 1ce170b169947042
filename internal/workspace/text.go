package workspace

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// maxText is the largest file that is compared line by line.
const maxText = 8 << 20

const riskBinary = "it was text, and the diff can no longer show it"

// text returns v's content, and whether it can be shown line by line.
func (v version) text() (content []byte, isText bool, err error) {
	if v.at.Size > maxText {
		return nil, false, nil
	}
	content = make([]byte, v.at.Size)
	if _, err := io.ReadFull(v.open(), content); err != nil {
		return nil, false, err
	}
	return content, readsAsText(content), nil
}

// readsAsText is more generous than git, for which one NUL makes a file binary. Interpreters pass over NULs, so a
// script could hide from its reader behind them.
func readsAsText(content []byte) bool {
	nuls := bytes.Count(content, []byte{0})
	first, _, hasLines := bytes.Cut(content, []byte("\n"))
	switch {
	case nuls == 0, bytes.HasPrefix(content, []byte("#!")):
		return true
	case !hasLines:
		return false
	case nuls <= len(content)/1000+1: // A few stray ones.
		return true
	}
	// What is left is text if it is mostly printable, or begins like text and holds nothing odd but NULs.
	odd := 0
	for rest := content; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError || r < '\t' || r > '\r' && r < ' ' {
			odd++
		}
		rest = rest[size:]
	}
	mostlyPrintable := odd <= len(content)/5
	beginsLikeText := bytes.IndexByte(first, 0) < 0
	return mostlyPrintable || beginsLikeText && odd == nuls
}

// turnsBinary reports whether a change replaces text with something that a diff cannot show.
func (f Change) turnsBinary() (bool, error) {
	if f.Kind != Modified {
		return false, nil
	}
	if _, isText, err := f.new.text(); isText || err != nil {
		return false, err
	}
	_, wasText, err := f.old.text()
	return wasText, err
}
