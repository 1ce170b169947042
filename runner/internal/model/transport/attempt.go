package transport

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
)

// Attempt is one try at a request. A client builds its parameters anew for each, because a refusal can change how it
// writes them.
type Attempt struct {
	chat.Request
	// Declared is the request's tools as the server gets them.
	Declared schema.Set
	// Progress is never nil.
	Progress func(chat.Progress)
	Exchange *Exchange
}

// Generate is the part of [chat.Model.Generate] that all clients share: it calls ask until that gives a reply or fails
// for good. progress may be nil.
func (e Endpoint) Generate(
	ctx context.Context, req chat.Request, declared schema.Set, progress func(chat.Progress),
	ask func(context.Context, Attempt) (chat.Reply, error),
) (chat.Reply, error) {
	if len(req.History) == 0 {
		return chat.Reply{}, errors.New("there is no message to send")
	}
	if progress == nil {
		progress = func(chat.Progress) {}
	}
	var reply chat.Reply
	err := e.retry(ctx, progress, func(ctx context.Context, x *Exchange) (err error) {
		reply, err = ask(ctx, Attempt{Request: req, Declared: declared, Progress: progress, Exchange: x})
		return err
	})
	if err != nil {
		return chat.Reply{}, err
	}
	return reply, nil
}

// NewCall converts a call whose arguments came as text, and gives the tool its own name back.
func (a Attempt) NewCall(id, name, arguments string) *chat.Call {
	call := &chat.Call{ID: id, Name: a.Declared.Original(cmp.Or(name, "unnamed"))}
	call.Args, call.Malformed = Arguments(arguments)
	return call
}
