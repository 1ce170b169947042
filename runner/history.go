package runner

import (
	"slices"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

// history is the conversation, in the shape that a model accepts. Each change is stored as it is made.
type history struct {
	record   *session.Session
	messages []chat.Message
	// request is the prompt that is being worked on.
	request string
}

func (h *history) add(message chat.Message) error {
	h.messages = append(h.messages, message)
	return h.record.Remember(session.Entry{Message: &message})
}

// addPrompt adds a user's text, after making up for whatever an earlier failure left open.
func (h *history) addPrompt(prompt chat.Message) error {
	if n := len(h.messages); n > 0 {
		h.messages = append(h.messages, bridge(h.messages[n-1], prompt)...)
	}
	return h.add(prompt)
}

func (h *history) reset(messages []chat.Message) error {
	h.messages = messages
	return h.record.Remember(session.Entry{Reset: &session.Reset{Messages: messages}})
}

// withdraw takes back the last input, which the provider would block again in every later request.
func (h *history) withdraw() error {
	n := len(h.messages)
	kept := slices.Clone(h.messages[:n-1])
	if h.messages[n-1].HasResults() {
		kept = append(kept, failAll(h.messages[n-2].Calls(), "The model's provider blocked this result, so it was removed."))
	}
	return h.reset(kept)
}

// mend makes a history that a model accepts from one that a crash or a damaged record has left with gaps.
func mend(stored []chat.Message) []chat.Message {
	var mended []chat.Message
	for _, message := range stored {
		var last chat.Message
		if len(mended) > 0 {
			last = mended[len(mended)-1]
		}
		switch {
		case len(message.Parts) == 0: // A model refuses an empty message.
		case !message.HasResults():
			mended = append(mended, bridge(last, message)...)
			mended = append(mended, message)
		case answersAll(message, last.Calls()): // Results whose calls were lost are dropped.
			mended = append(mended, message)
		}
	}
	if n := len(mended); n > 0 && len(mended[n-1].Calls()) > 0 {
		mended = append(mended, unanswered(mended[n-1].Calls()))
	}
	return mended
}

// bridge returns the messages that must stand between last and next, so that every call has its result and the roles
// alternate. next holds no results. The messages are not stored: mend makes them again.
func bridge(last, next chat.Message) []chat.Message {
	var between []chat.Message
	if calls := last.Calls(); len(calls) > 0 {
		last = unanswered(calls)
		between = append(between, last)
	}
	switch {
	case next.Role == chat.User && last.Role == chat.User:
		between = append(between, chat.Say(chat.Assistant, "(I was interrupted before I could reply.)"))
	case next.Role != chat.User && last.Role != chat.User:
		between = append(between, chat.Say(chat.User, fromSandbox("A message was lost here.")))
	}
	return between
}

func answersAll(message chat.Message, calls []chat.Call) bool {
	return slices.EqualFunc(message.Parts, calls, func(part chat.Part, call chat.Call) bool {
		return part.Result != nil && part.Result.ID == call.ID && part.Result.Name == call.Name
	})
}

func unanswered(calls []chat.Call) chat.Message {
	return failAll(calls, "The session was interrupted, so this call may or may not have run. Check before you repeat it.")
}

func failAll(calls []chat.Call, reason string) chat.Message {
	return answers(calls, slices.Repeat([]tools.Result{{Error: reason}}, len(calls)))
}

// answers returns the message that gives each call its result.
func answers(calls []chat.Call, results []tools.Result) chat.Message {
	message := chat.Message{Role: chat.User, Parts: make([]chat.Part, len(calls))}
	for i, call := range calls {
		message.Parts[i].Result = &chat.Result{ID: call.ID, Name: call.Name, Result: results[i]}
	}
	return message
}
