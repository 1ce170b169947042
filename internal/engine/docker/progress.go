package docker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/termtext"
)

// message is one entry in the stream that answers a pull, a build or an import.
type message struct {
	Stream, Status, ID, Error string
	ErrorDetail               struct{ Message string }
	ProgressDetail            struct{ Current, Total int64 }
}

// follow reads the stream to its end, because a failure arrives inside a successful response. It writes whole
// lines and moves no cursor, so that the output suits a log as well as a terminal.
func follow(stream io.ReadCloser, progress io.Writer) error {
	defer stream.Close()
	if progress == nil {
		progress = io.Discard
	}
	// Docker paints a build's stderr red, and package managers redraw their lines.
	plain := strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "", "\r\n", "\n", "\r", "\n")
	var lastCount time.Time
	decoder := json.NewDecoder(stream)
	for {
		var m message
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if failure := cmp.Or(m.ErrorDetail.Message, m.Error); failure != "" {
			return errors.New(strings.TrimSpace(failure))
		}
		line := m.Status
		if m.ID != "" {
			line = m.ID + ": " + line
		}
		count := m.ProgressDetail
		switch {
		case m.Stream != "":
			fmt.Fprint(progress, termtext.Escape(plain.Replace(m.Stream)))
		case count.Current > 0:
			// Counts of bytes come many times a second, and each would be a line.
			if time.Since(lastCount) > time.Second {
				lastCount = time.Now()
				fmt.Fprintf(progress, "%s %s of %s\n", termtext.Line(line), units.HumanSize(float64(count.Current)), units.HumanSize(float64(count.Total)))
			}
		case m.Status != "":
			fmt.Fprintln(progress, termtext.Line(line))
		}
	}
}
