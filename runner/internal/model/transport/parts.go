package transport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

// Nothing stands in for a message that has no part that could be sent, since servers refuse an empty one.
const Nothing = "(nothing)"

// Parts gathers a streamed reply, joining runs of text and runs of thought.
type Parts struct {
	done []chat.Part
	// run is the text, or the thought, that is still growing.
	run     strings.Builder
	thought bool
}

// Add appends p. A part that carries state of the provider's is never joined with another.
func (ps *Parts) Add(p chat.Part) {
	plain := p.Call == nil && p.Signature == nil && p.Extra == nil && p.Thinking == nil && p.Item == nil
	if !plain || p.Thought != ps.thought {
		ps.endRun()
	}
	if !plain {
		ps.done = append(ps.done, p)
		return
	}
	ps.thought = p.Thought
	ps.run.WriteString(p.Text)
}

func (ps *Parts) endRun() {
	if ps.run.Len() > 0 {
		ps.done = append(ps.done, chat.Part{Text: ps.run.String(), Thought: ps.thought})
		ps.run.Reset()
	}
}

// Reply ends the message that answers a. A truncated one loses its calls, which may be incomplete. Any other must say
// or call something, unless the request allows an empty reply.
func (ps *Parts) Reply(a Attempt, used chat.Usage, truncated bool) (chat.Reply, error) {
	ps.endRun()
	message := chat.Message{Role: chat.Assistant}
	for _, p := range ps.done {
		if p.Call == nil || !truncated {
			message.Parts = append(message.Parts, p)
		}
	}
	empty := strings.TrimSpace(message.Text()) == "" && len(message.Calls()) == 0
	if empty && !truncated && !a.AllowEmpty {
		return chat.Reply{}, Invalid("the model sent an empty reply")
	}
	return chat.Reply{Message: message, Usage: used, Truncated: truncated}, nil
}

// SeparateThoughts converts the counts of an API that includes the thoughts in the output.
func SeparateThoughts(used chat.Usage) chat.Usage {
	used.Thoughts = min(used.Thoughts, used.Output)
	used.Output -= used.Thoughts
	return used
}

// LeftOut tells the model about media that it is not sent.
func LeftOut(m tools.Media) string {
	return fmt.Sprintf("[%d bytes of %.80s were left out: this model cannot read them.]", len(m.Data), m.MIMEType)
}

// WithNote appends a paragraph to text.
func WithNote(text, note string) string {
	if text == "" {
		return note
	}
	return text + "\n\n" + note
}

// Marshal is json.Marshal without the escapes for HTML, which bloat source code and make it hard to read.
func Marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), nil
}
