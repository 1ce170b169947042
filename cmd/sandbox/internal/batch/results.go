package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
)

// result is a line of the results. Scripts depend on it: fields may be added, never changed.
type result struct {
	Name     string `json:"name"`
	ExitCode int    `json:"exit_code"`
	console.JSONOutcome
	EntryHash string `json:"entry_hash,omitempty"`
	// Unfinished says that the next run takes the entry up again.
	Unfinished bool `json:"unfinished,omitempty"`
}

func newResult(e entry, outcome console.Outcome) result {
	res := result{Name: e.name, JSONOutcome: outcome.JSON(), EntryHash: e.hash}
	if outcome.Err == nil {
		return res
	}
	var status fault.Exit
	kind, _ := fault.Describe(outcome.Err)
	switch {
	case errors.As(outcome.Err, &status):
		res.Error.Code = int(status)
	case kind == fault.CheckFailed, kind == fault.Bound:
		// Like a command's status, these are the work's own outcome, so the entry is finished.
	case kind == fault.Unattended:
		res.Unfinished = true
		res.Error.Hint = "A batch asks nobody. Approve calls with --yes, or with tools.allowed in settings.json."
	default:
		// Something else cut the work short: the user, the provider, the engine or the set-up.
		res.Unfinished = true
	}
	res.ExitCode = res.Error.Code
	return res
}

// results is where the lines go. Its method add may be called from any goroutine.
type results struct {
	mu sync.Mutex
	// Without a file, the lines go to stream.
	file   *resultsFile
	stream io.Writer
	// piped says that another program reads the stream, and may print on our terminal.
	piped bool
}

// openResults returns the file of --results, or else stdout. A terminal gets the lines for people alone.
func openResults(path string, stdout *os.File) (*results, error) {
	if path != "" && path != "-" && path != "/dev/stdout" {
		file, err := openResultsFile(path)
		return &results{file: file}, err
	}
	if termtext.IsTerminal(stdout) {
		return &results{stream: io.Discard}, nil
	}
	info, err := stdout.Stat()
	if err != nil {
		return nil, err
	}
	return &results{stream: stdout, piped: info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0}, nil
}

// earlier returns the results of earlier runs, by name. It is for the time before the first add.
func (r *results) earlier() map[string]result {
	if r.file == nil {
		return nil
	}
	byName := map[string]result{}
	for _, line := range r.file.lines {
		byName[line.Name] = line.result
	}
	return byName
}

// add writes a line. With a file, it returns when a crash can no longer lose it.
func (r *results) add(res result) error {
	if err := r.write(res); err != nil {
		return fault.New(fault.Failed, fmt.Errorf("write the result of %s: %w", res.Name, err), "The sessions are kept: see `sandbox ls --all`.")
	}
	return nil
}

func (r *results) write(res result) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return termtext.WriteJSON(r.stream, res)
	}
	var text bytes.Buffer
	if err := termtext.WriteJSON(&text, res); err != nil {
		return err
	}
	return r.file.put(resultLine{result: res, text: text.Bytes()})
}

func (r *results) close() {
	if r.file != nil {
		r.file.close()
	}
}
