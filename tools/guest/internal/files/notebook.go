//go:build linux

package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxNotebook is the largest notebook whose images are left out: it is held in memory.
const maxNotebook = 32_000_000

// imageKey starts an image among a cell's outputs or attachments. In a cell's source its quotes would be escaped.
var imageKey = regexp.MustCompile(`"image/[a-z+]+"\s*:\s*`)

// dropImages has a Jupyter notebook read without the bytes of its images. All else, and the number of every line,
// stays as it is in the file, so that replace and grep_search agree with what was read.
func (s *source) dropImages() error {
	if !strings.HasSuffix(s.name, ".ipynb") || s.size > maxNotebook {
		return nil
	}
	rest := make([]byte, s.size)
	if _, err := io.ReadFull(s.File, rest); err != nil {
		return fmt.Errorf("reading %s: %w", s.name, err)
	}
	var kept []byte
	for key := imageKey.FindIndex(rest); key != nil; key = imageKey.FindIndex(rest) {
		kept = append(kept, rest[:key[1]]...)
		rest = rest[key[1]:]
		var image json.RawMessage
		if json.NewDecoder(bytes.NewReader(rest)).Decode(&image) != nil {
			break
		}
		kept = fmt.Appendf(kept, `"[%s of image data are not shown]"`, sizeText(int64(len(image))))
		kept = append(kept, bytes.Repeat([]byte("\n"), bytes.Count(image, []byte("\n")))...)
		rest = rest[len(image):]
	}
	kept = append(kept, rest...)
	s.content, s.size = bytes.NewReader(kept), int64(len(kept))
	return nil
}
