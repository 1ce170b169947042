package session

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
)

// maxRecord is far above any record that we write. A longer line is damage, and is not held in memory.
const maxRecord = 128 << 20

// errDamagedRecord is how a reader of records says that a line made no sense.
var errDamagedRecord = errors.New("damaged record")

// Reading says how to go through a journal.
type Reading struct {
	// Each gets every event, with the line that it was read from, which is valid only during the call.
	Each func(e event.Event, line []byte) error
	// Follow waits for more until the session ends.
	Follow bool
	// CaughtUp, if set, is called whenever Follow has read all that there is.
	CaughtUp func()
}

// ReadJournal streams a session's timeline, and counts the damaged records that it skipped.
func (st Store) ReadJournal(ctx context.Context, id string, r Reading) (damaged int, err error) {
	reader := recordReader{
		growing:  func() bool { return st.InUse(id) },
		follow:   r.Follow,
		caughtUp: r.CaughtUp,
		use: func(line []byte) error {
			var e event.Event
			if err := json.Unmarshal(line, &e); err != nil || e.Kind == "" || e.Time.IsZero() {
				return errDamagedRecord
			}
			return r.Each(e, line)
		},
	}
	err = reader.read(ctx, st.Paths(id).Journal())
	return reader.damaged, err
}

// recordReader passes each record of a file to use.
type recordReader struct {
	use func(line []byte) error
	// growing, if set, reports whether the file is being written, so that an unfinished last line is no damage.
	growing  func() bool
	follow   bool
	caughtUp func()

	// line is what has been read of the current line, and tooLong says that it has passed maxRecord.
	line    []byte
	tooLong bool
	// lines counts those that have ended, and damaged those of them that were skipped.
	lines   int
	damaged int
}

func (r *recordReader) read(ctx context.Context, path string) error {
	file, err := r.open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return ctx.Err() // A session that has recorded nothing has no file.
	}
	if err != nil {
		return err
	}
	defer file.Close()
	id := filepath.Base(filepath.Dir(path))
	buffered := bufio.NewReaderSize(file, 64<<10)
	for {
		// Looking first means that nothing is written between the last read and the decision to stop.
		growing := r.growing != nil && r.growing()
		if err := r.drain(ctx, buffered, id); err != nil {
			return err
		}
		if !growing {
			return r.endLine(id)
		}
		if !r.follow {
			return ctx.Err()
		}
		if r.caughtUp != nil {
			r.caughtUp()
		}
		if !pause(ctx) {
			return ctx.Err()
		}
	}
}

// open opens the file. When it follows a running session, it waits for the file to appear.
func (r *recordReader) open(ctx context.Context, path string) (*os.File, error) {
	for {
		mayAppear := r.follow && r.growing()
		file, err := os.Open(path)
		if !errors.Is(err, fs.ErrNotExist) || !mayAppear || !pause(ctx) {
			return file, err
		}
	}
}

// drain reads to the present end of the file. A last line that has no newline yet stays in r.line.
func (r *recordReader) drain(ctx context.Context, from *bufio.Reader, id string) error {
	for ctx.Err() == nil {
		piece, err := from.ReadSlice('\n')
		if len(r.line)+len(piece) > maxRecord {
			r.tooLong = true
		}
		if !r.tooLong {
			r.line = append(r.line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue // The line goes on.
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := r.endLine(id); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// endLine takes r.line as the header, as a record or as damage, and starts the next line.
func (r *recordReader) endLine(id string) error {
	line := bytes.TrimSpace(r.line)
	r.line = r.line[:0]
	r.lines++
	if r.tooLong {
		r.tooLong = false
		r.damaged++
		return nil
	}
	if len(line) == 0 {
		return nil
	}
	if r.lines == 1 {
		format := formatIn(line)
		if format > Format {
			return newerFormat(id, format)
		}
		if format > 0 {
			return nil
		}
	}
	err := r.use(line)
	if errors.Is(err, errDamagedRecord) {
		r.damaged++
		return nil
	}
	return err
}

// formatIn returns the format that a header names, or zero if the line is no header.
func formatIn(line []byte) int {
	var head header
	if err := json.Unmarshal(line, &head); err != nil {
		return 0
	}
	return head.Format
}

// pause waits before the next look at a file, and reports whether to go on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(50 * time.Millisecond):
		return true
	}
}
