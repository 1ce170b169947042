//go:build linux

package files

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

const (
	defaultFiles   = 100
	maxFiles       = 1000
	maxAttachments = 20
	// maxLeftOut is how many omissions are named.
	maxLeftOut = 50
)

func (t *Tools) readMany(ctx context.Context, a tools.ReadManyFiles, maxBytes int) (tools.Result, error) {
	limit := cmp.Or(a.MaxFiles, defaultFiles)
	if limit > maxFiles || len(a.Paths)+len(a.Include)+len(a.Exclude) > maxFiles {
		return tools.Result{}, fmt.Errorf("one call takes at most %d paths and globs, and max_files can be at most %[1]d", maxFiles)
	}
	c, err := t.choose(ctx, a, limit)
	if err != nil {
		return tools.Result{}, err
	}
	all := bundle{maxBytes: maxBytes}
	for _, file := range c.files {
		if all.files == limit {
			c.more++
		} else if err := t.addTo(&all, file); err != nil {
			c.leftOut = append(c.leftOut, err.Error())
		}
		if err := ctx.Err(); err != nil {
			return tools.Result{}, err
		}
	}

	omissions := c.omissions(limit)
	if all.files == 0 {
		return tools.Result{}, fmt.Errorf("no file was read:\n- %s", strings.Join(omissions, "\n- "))
	}
	if len(omissions) > 0 {
		fmt.Fprintf(&all.text, "[Read %s. Left out:\n- %s]\n", count(all.files, "file"), strings.Join(omissions, "\n- "))
	}
	return tools.Result{Output: all.text.String(), Media: all.media}, nil
}

// omissions says what was left out, a line each. limit is the call's max_files.
func (c choice) omissions(limit int) []string {
	var omissions []string
	for i, reason := range c.leftOut {
		if i == maxLeftOut {
			omissions = append(omissions, fmt.Sprintf("%d more like these", len(c.leftOut)-i))
			break
		}
		omissions = append(omissions, fmt.Sprintf("%.400s", reason))
	}
	if c.more > 0 {
		omissions = append(omissions, fmt.Sprintf("%s past max_files (%d)", count(c.more, "more file"), limit))
	}
	if c.stats.Ignored > 0 {
		omissions = append(omissions, count(c.stats.Ignored, "ignored path")+"; useDefaultExcludes false includes them")
	}
	if c.stats.Unreadable > 0 {
		omissions = append(omissions, count(c.stats.Unreadable, "unreadable folder"))
	}
	return omissions
}

// bundle is the result so far.
type bundle struct {
	maxBytes  int
	files     int
	text      strings.Builder
	media     []tools.Media
	mediaSize int64
}

// addTo adds a whole file, or says why not. A file that does not fit leaves its room to smaller ones.
func (t *Tools) addTo(all *bundle, file string) error {
	s, err := t.openSource(file)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.dropImages(); err != nil {
		return err
	}
	header := wire.FileHeader(t.show(file))
	room := all.maxBytes - all.text.Len() - len(header)
	noRoom := fmt.Errorf("%s (%s) does not fit into this result; use read_file", s.name, sizeText(s.size))
	var text string
	switch {
	case s.mediaType() != "":
		// A file that is too large for any result gets the error that says so, below.
		full := len(all.media) == maxAttachments || all.mediaSize+s.size > maxMedia
		if full && s.size <= maxMediaFile {
			return noRoom
		}
		media, err := s.media()
		if err != nil {
			return err
		}
		all.media = append(all.media, media)
		all.mediaSize += s.size
		text = attached(s)
	case plain.IsBinary(s.head):
		return fmt.Errorf("%s is binary", s.name)
	case s.size > 2*int64(room): // UTF-16 shrinks by half at most
		return noRoom
	default:
		var whole bool
		text, whole, err = s.text(room)
		if err != nil {
			return err
		}
		if !whole || len(text) > room {
			return noRoom
		}
	}
	all.files++
	all.text.WriteString(header + strings.TrimSuffix(text, "\n") + s.encodingNote() + "\n\n")
	return nil
}
