package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Format is the value of --output-format.
type Format string

// The formats.
const (
	Text       Format = "text"
	JSON       Format = "json"
	StreamJSON Format = "stream-json"
)

func (f *Format) String() string { return string(*f) }

// Type names the value in help.
func (*Format) Type() string { return "format" }

// Set reads the flag.
func (f *Format) Set(value string) error {
	if !slices.Contains([]Format{Text, JSON, StreamJSON}, Format(value)) {
		return errors.New("it is text, json or stream-json")
	}
	*f = Format(value)
	return nil
}

// output shows a task in one format.
type output struct {
	format         Format
	stdout, stderr io.Writer
	style          termtext.Style
	status         *console.Status
	progress       *console.Progress
	stream         *console.Stream
	// live says that the answer has been on the terminal as it came.
	live bool
}

// newOutput calls stop when stdout breaks, since nobody is listening any more.
func newOutput(opts Options, asker *console.Prompter, stop context.CancelCauseFunc) *output {
	o := &output{
		format: opts.Format,
		stdout: asker.Guard(stopOnError{opts.Stdout, stop}),
		stderr: asker.Guard(opts.Stderr),
		style:  termtext.StyleFor(opts.Stderr),
		live:   termtext.IsTerminal(opts.Stdout),
	}
	var liveAnswer io.Writer
	if o.live {
		liveAnswer = o.stdout
	}
	o.status = console.NewStatus(o.stderr, o.style)
	o.progress = console.NewProgress(o.status, liveAnswer)
	o.stream = console.NewStream(o.stdout)
	return o
}

func (o *output) show(e event.Event) {
	switch o.format {
	case Text:
		o.progress.Show(e)
	case StreamJSON:
		o.stream.Show(e)
		o.status.Show(e)
	default:
		o.status.Show(e)
	}
}

func (o *output) begin(sessionID, model string) {
	if o.format == StreamJSON {
		o.stream.Begin(sessionID, model)
	}
}

func (o *output) end(outcome console.Outcome, applied bool) (err error) {
	o.progress.EndLine()
	switch {
	case o.format == JSON:
		err = termtext.WriteJSON(o.stdout, outcome.JSON())
	case o.format == StreamJSON:
		err = o.stream.End(outcome)
	case !o.live && outcome.Response != "" && answered(outcome.Err):
		_, err = fmt.Fprintln(o.stdout, termtext.Escape(strings.TrimRight(outcome.Response, "\n")))
	}
	if outcome.Summary.ID != "" {
		console.Summary(o.stderr, o.style, outcome.Summary, applied)
	}
	return err
}

// answered reports whether a task that ended with err may have got as far as an answer.
func answered(err error) bool {
	kind, _ := fault.Describe(err)
	return err == nil || kind == fault.Unattended || kind == fault.Failed || kind == fault.CheckFailed
}

// stopOnError is a writer that stops the task when a write fails.
type stopOnError struct {
	to   io.Writer
	stop context.CancelCauseFunc
}

func (w stopOnError) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if err != nil {
		err = fault.New(fault.Failed, fmt.Errorf("the output cannot be written: %w", err), "The session is kept: see `sandbox ls`.")
		w.stop(err)
	}
	return n, err
}
