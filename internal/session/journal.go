package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// outputCap is the size of the journal from which it takes no more of what processes print.
const outputCap = 128 << 20

// maxHeld bounds the streams that have text held back, since a guest can invent any number of them.
const maxHeld = 256

// journal writes a session's timeline.
type journal struct {
	file recordFile
	// held has, for each stream, the end of its last piece if that could be the start of a secret.
	held map[source]string
	// capped says that the warning about outputCap has been written.
	capped bool
}

// source names one stream of a command or a background job.
type source struct {
	toolID string
	job    int
	stream event.Stream
}

// Record appends e to the journal. Streamed fragments are left out: their whole text follows.
func (s *Session) Record(e event.Event) error {
	if e.Message != nil && e.Message.Delta {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return os.ErrClosed
	}
	return storageError("write the journal", s.journal.record(e, s.secrets))
}

func (j *journal) record(e event.Event, secrets redact.Secrets) error {
	if err := j.file.open(); err != nil {
		return err
	}
	switch {
	case isPrinted(e) && j.file.size >= outputCap:
		if j.capped {
			return nil
		}
		j.capped = true
		e = event.New(event.Message{Role: event.RoleWarning, Text: fmt.Sprintf(
			"the journal has reached its cap of %d MiB of output: from here it keeps calls, results and decisions, but not what processes print",
			outputCap>>20)})
	case e.Output != nil:
		piece := j.hold(*e.Output, secrets)
		if piece.Text == "" {
			return nil
		}
		e.Output = &piece
	case e.Tool != nil && e.Tool.Phase == event.PhaseResult:
		// The call's own streams have ended. Those of a job that it started go on.
		ofThisCall := func(from source) bool { return from.toolID == e.Tool.ID && from.job == 0 }
		if err := j.release(secrets, ofThisCall); err != nil {
			return err
		}
	}
	return j.write(e, secrets)
}

// isPrinted reports whether e is a process's own output, of which there can be any amount.
func isPrinted(e event.Event) bool {
	switch {
	case e.Output != nil:
		return true
	case e.MCP != nil:
		return e.MCP.State == event.MCPStderr
	case e.Service != nil:
		return e.Service.State == event.ServiceOutput
	case e.Container != nil:
		return e.Container.State == event.ContainerLog || e.Container.State == event.ContainerOOM
	}
	return false
}

func (j *journal) write(e event.Event, secrets redact.Secrets) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return j.file.append(secrets.Bytes(line))
}

// hold returns the part of a piece that can be written now. It holds back an end that could be the start of a secret,
// so that a secret stays out of the journal even when it arrives in two pieces.
func (j *journal) hold(piece event.Output, secrets redact.Secrets) event.Output {
	from := source{toolID: piece.ToolID, job: piece.Job, stream: piece.Stream}
	safe, held := secrets.Piece(j.held[from] + piece.Text)
	delete(j.held, from)
	if len(j.held) >= maxHeld {
		safe += held
	} else if held != "" {
		j.held[from] = held
	}
	piece.Text = safe
	return piece
}

// release writes what was held back from the streams that have ended.
func (j *journal) release(secrets redact.Secrets, ended func(source) bool) error {
	for from, text := range j.held {
		if !ended(from) {
			continue
		}
		delete(j.held, from)
		rest := event.Output{ToolID: from.toolID, Job: from.job, Stream: from.stream, Text: text}
		if err := j.write(event.New(rest), secrets); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) close(secrets redact.Secrets) error {
	return errors.Join(j.release(secrets, func(source) bool { return true }), j.file.close())
}
