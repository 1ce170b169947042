// Package fault gives errors on the host a kind, which decides the exit code, and a hint that names the fix.
// Messages may quote hostile text: whoever prints one escapes it.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// Kind classifies a failure. Its value is the "type" of an error in JSON output.
type Kind string

// The kinds of failure.
const (
	Failed      Kind = "failed"          // any failure that has no other kind
	Usage       Kind = "usage"           // a flag, an argument or a setting is wrong
	Unattended  Kind = "approval_needed" // a question came up, and nobody could answer it
	Bound       Kind = "bound"           // the task reached a limit, such as the number of turns
	CheckFailed Kind = "check_failed"    // the command of --check failed
	Startup     Kind = "startup"         // the engine or the container could not be started
	Interrupted Kind = "interrupted"     // the user stopped it
)

// ExitCode is the process's status for a failure of this kind.
func (k Kind) ExitCode() int {
	switch k {
	case Usage:
		return 2
	case Unattended:
		return 3
	case Bound:
		return 4
	case CheckFailed:
		return 5
	case Startup:
		return 125
	case Interrupted:
		return 130
	default:
		return 1
	}
}

// Error is a failure whose kind and fix are known.
type Error struct {
	Kind Kind
	Err  error
	// Hint tells the user what to do, as a sentence.
	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New returns err with a kind and a hint, which may be empty.
func New(kind Kind, err error, hint string) error {
	return &Error{Kind: kind, Err: err, Hint: hint}
}

// Default gives err a kind unless it has one. A nil error stays nil, and a cancellation stays an interruption.
func Default(kind Kind, err error) error {
	var known *Error
	if err == nil || errors.As(err, &known) || errors.Is(err, context.Canceled) {
		return err
	}
	return &Error{Kind: kind, Err: err}
}

// Describe returns the outermost kind and hint in err's chain.
func Describe(err error) (kind Kind, hint string) {
	var known *Error
	switch {
	case errors.As(err, &known):
		return known.Kind, known.Hint
	case errors.Is(err, context.Canceled):
		return Interrupted, ""
	default:
		return Failed, ""
	}
}

// Exit ends the process with this status and no message, for commands that have said everything already.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Message is what to tell the user of err.
func Message(err error) string {
	if kind, _ := Describe(err); kind == Interrupted {
		return "interrupted"
	}
	return err.Error()
}

// WithoutPath returns why a file operation failed, for a message that names the file in its own way.
func WithoutPath(err error) error {
	var inPath *fs.PathError
	for errors.As(err, &inPath) {
		err = inPath.Err
	}
	return err
}
