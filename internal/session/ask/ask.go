// Package ask defines the questions that the host puts to the user. A question carries data, much of it from the
// model or the container, and whoever draws it escapes that data and shows it in full.
package ask

import (
	"context"
	"errors"
)

// Kind says what a question is about, and so which answers it takes.
type Kind string

// The kinds of question.
const (
	// These are about a tool call, and take the verdicts No, Once, Session and Everything.
	Edit   Kind = "edit"
	Shell  Kind = "shell"
	MCP    Kind = "mcp"
	Search Kind = "search"
	// Host is about a connection, and takes No, Once, Session and Always.
	Host Kind = "host"
	// Confirm is any other question, and takes No and Once.
	Confirm Kind = "confirm"
)

// Question is one decision for the user.
type Question struct {
	Kind Kind
	// Title is the question, in one line.
	Title string
	// Body is what is being decided: a unified diff for Edit, the exact command for Shell, the arguments for MCP,
	// the query for Search, the running command for Host, and details for Confirm.
	Body string
	// Scope says what a Session answer would cover, such as "all edits".
	Scope string
}

// Verdict is how far an answer reaches.
type Verdict int

// The verdicts. The zero value refuses.
const (
	No Verdict = iota
	Once
	Session
	Always     // remembered for this folder
	Everything // every tool call for the rest of the session, as --yes
)

// Answer is the user's decision. Reason goes with No, for the model.
type Answer struct {
	Verdict Verdict
	Reason  string
}

// ErrNobody says that there is no user to ask. It counts as a no.
var ErrNobody = errors.New("nobody can be asked")

// Asker puts questions to the user, one at a time however many goroutines call it. It gives up when ctx ends.
type Asker interface {
	Ask(ctx context.Context, q Question) (Answer, error)
}

// Nobody is the Asker of an unattended run.
type Nobody struct{}

// Ask always returns ErrNobody.
func (Nobody) Ask(context.Context, Question) (Answer, error) { return Answer{}, ErrNobody }
