package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// fragment is a call, or a piece of one.
type fragment struct {
	Index    int
	ID       string
	Function struct {
		Name string
		// Arguments is a string with a piece of JSON, or from some servers the whole object.
		Arguments json.RawMessage
	}
	Extra *json.RawMessage `json:"extra_content"`
}

// call is the fragments of one call, joined.
type call struct {
	index    int
	id, name string
	args     []byte
	extra    json.RawMessage
}

// calls is a reply's calls so far.
type calls []*call

func (all *calls) add(f fragment) error {
	c := all.continuedBy(f)
	if c == nil {
		if len(*all) == transport.MaxCalls {
			return fmt.Errorf("it has more than %d calls", transport.MaxCalls)
		}
		c = &call{index: f.Index}
		*all = append(*all, c)
	}
	c.id, c.name = cmp.Or(c.id, f.ID), cmp.Or(c.name, f.Function.Name)
	if f.Extra != nil {
		c.extra = *f.Extra
	}
	var piece string
	if json.Unmarshal(f.Function.Arguments, &piece) != nil {
		piece = string(f.Function.Arguments)
	}
	c.args = append(c.args, piece...)
	return nil
}

// continuedBy returns the call that f belongs to, or nil if f starts one.
func (all *calls) continuedBy(f fragment) *call {
	var latest *call
	for _, c := range slices.Backward(*all) {
		if c.index != f.Index {
			continue
		}
		if f.ID != "" && f.ID == c.id {
			return c
		}
		latest = cmp.Or(latest, c)
	}
	if latest == nil || latest.isEndedBy(f) {
		return nil
	}
	return latest
}

// isEndedBy reports whether f starts a second call at c's index. Its id does not tell: some servers send none, and
// some a new one with each fragment.
func (c *call) isEndedBy(f fragment) bool {
	name := f.Function.Name
	if name == "" || c.name == "" {
		return false
	}
	if name != c.name {
		return true
	}
	hasArguments := len(f.Function.Arguments) > len(`""`) && string(f.Function.Arguments) != "null"
	if f.ID != "" && c.id != "" {
		return json.Valid(c.args) || !hasArguments
	}
	return json.Valid(c.args) && hasArguments
}

func (c *call) part(a transport.Attempt) chat.Part {
	return chat.Part{Call: a.NewCall(c.id, c.name, string(c.args)), Extra: c.extra}
}
