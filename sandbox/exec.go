package sandbox

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// Exec runs and records a program that the user named. See [wire.Runner] for what it returns.
func (s *Session) Exec(ctx context.Context, cmd wire.Command) (int, error) {
	return s.exec(ctx, cmd, false)
}

// exec is Exec. joined says that the command comes from another terminal.
func (s *Session) exec(ctx context.Context, cmd wire.Command, joined bool) (code int, err error) {
	secrets := s.record.Secrets()
	holdsSecret := func(text string) bool { return secrets.String(text) != text }
	if slices.ContainsFunc(slices.Concat(cmd.Argv, cmd.Env), holdsSecret) {
		return 0, fault.New(fault.Usage, errors.New("the command holds a model's key or a brokered credential, which never enter the container"),
			`Let the sandbox's shell expand the variable, which is a placeholder there: sh -c '... "$TOKEN"'`)
	}
	ctx, cancel := s.WhileRecording(ctx)
	defer cancel()
	s.noteToolchains(strings.Join(cmd.Argv, " "))
	call := event.Tool{Name: "exec", Subject: Quote(cmd.Argv), ByUser: true, Joined: joined}
	_, err = s.Recorded(ctx, call, func(id string) (Outcome, error) {
		cmd.ToolID = id
		sink := s.sink
		if s.cfg.SignIn {
			// An agent may show a subscription's token, which we never store.
			sink = func(event.Event) {}
		}
		cmd.Stdout = &transcriber{sink: sink, output: event.Output{ToolID: id, Stream: event.Stdout}, to: cmd.Stdout}
		cmd.Stderr = &transcriber{sink: sink, output: event.Output{ToolID: id, Stream: event.Stderr}, to: cmd.Stderr}
		code, err = s.RunProgram(ctx, cmd)
		return Outcome{Result: tools.Result{ExitCode: &code}}, err
	})
	if gap := s.JournalError(); gap != nil {
		return code, gap
	}
	return code, err
}

// Quote writes argv as a shell would read it. It is for this module's commands only.
func Quote(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		quoted, err := syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			quoted = arg // No shell can spell a NUL.
		}
		words[i] = quoted
	}
	return strings.Join(words, " ")
}

// transcriber passes a command's bytes on as they are, and puts them on the timeline as text.
type transcriber struct {
	sink   event.Sink
	output event.Output
	to     io.Writer
	// partial is the start of a character that the next write completes.
	partial []byte
}

func (t *transcriber) Write(data []byte) (int, error) {
	text := string(t.partial) + string(data)
	whole := wholeCharacters(text)
	t.partial = []byte(text[whole:])
	if whole > 0 {
		t.output.Text = strings.ToValidUTF8(text[:whole], "\ufffd")
		t.sink.Emit(t.output)
	}
	if t.to == nil {
		return len(data), nil
	}
	return t.to.Write(data)
}

// wholeCharacters returns the length of text without a last character that is cut off.
func wholeCharacters(text string) int {
	for i := max(len(text)-utf8.UTFMax+1, 0); i < len(text); i++ {
		if !utf8.FullRuneInString(text[i:]) {
			return i
		}
	}
	return len(text)
}
