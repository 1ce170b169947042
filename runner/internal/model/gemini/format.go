package gemini

import (
	"encoding/base64"
	"encoding/json"
	"slices"

	"google.golang.org/genai"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
	"github.com/sandbox/sandbox/tools"
)

// format converts a conversation to the SDK's types.
type format struct {
	// legacy is for 2.x, which needs no signatures and takes no media inside a function's response.
	legacy bool
	// noThoughts is for a model that has refused to show them.
	noThoughts bool
	refused    transport.Refused
}

func functions(declarations []tools.Declaration) []*genai.Tool {
	if len(declarations) == 0 {
		return nil
	}
	tool := &genai.Tool{}
	for _, d := range declarations {
		tool.FunctionDeclarations = append(tool.FunctionDeclarations,
			&genai.FunctionDeclaration{Name: d.Name, Description: d.Description, ParametersJsonSchema: d.Schema})
	}
	return []*genai.Tool{tool}
}

func (f format) contents(history []chat.Message) []*genai.Content {
	contents := make([]*genai.Content, len(history))
	for i := range history {
		contents[i] = f.content(history[:i+1])
	}
	return contents
}

// content converts the last message of history.
func (f format) content(history []chat.Message) *genai.Content {
	message := history[len(history)-1]
	// Only Gemini signs its turns. The call ids of an unsigned turn came from another provider, and are not sent.
	withIDs := signed(message)
	if message.HasResults() && len(history) > 1 {
		withIDs = signed(history[len(history)-2])
	}
	var parts, after []*genai.Part
	firstCall := true
	for _, p := range message.Parts {
		part := &genai.Part{ThoughtSignature: f.signature(p)}
		switch {
		case p.Call != nil:
			part.FunctionCall = functionCall(*p.Call, withIDs)
			if firstCall && part.ThoughtSignature == nil && !f.legacy {
				part.ThoughtSignature = dummySignature()
			}
			firstCall = false
		case p.Result != nil:
			var media []*genai.Part
			part.FunctionResponse, media = f.functionResponse(*p.Result, withIDs)
			after = append(after, media...)
		case p.Media != nil && readable(*p.Media):
			part.InlineData = &genai.Blob{MIMEType: p.Media.MIMEType, Data: p.Media.Data}
		case p.Media != nil:
			part.Text = transport.LeftOut(*p.Media)
		case p.Text == "", p.Thought && part.ThoughtSignature == nil:
			continue
		default:
			part.Text, part.Thought = p.Text, p.Thought
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		parts = []*genai.Part{{Text: transport.Nothing}}
	}
	return &genai.Content{Role: string(message.Role), Parts: append(parts, after...)}
}

func functionCall(call chat.Call, withID bool) *genai.FunctionCall {
	out := &genai.FunctionCall{Name: schema.Name(call.Name)}
	if withID {
		out.ID = call.ID
	}
	if json.Unmarshal(call.Args, &out.Args) != nil {
		out.Args = nil // the call's result says what was wrong with them
	}
	return out
}

// functionResponse also returns the media that must follow the responses instead of being inside this one.
func (f format) functionResponse(result chat.Result, withID bool) (out *genai.FunctionResponse, after []*genai.Part) {
	out = &genai.FunctionResponse{Name: schema.Name(result.Name), Response: map[string]any{}}
	if withID {
		out.ID = result.ID
	}
	for _, m := range result.Media {
		switch {
		case !readable(m):
			result.Output = transport.WithNote(result.Output, transport.LeftOut(m))
		case f.legacy:
			after = append(after, genai.NewPartFromBytes(m.Data, m.MIMEType))
		default:
			out.Parts = append(out.Parts, genai.NewFunctionResponsePartFromBytes(m.Data, m.MIMEType))
		}
	}
	if result.Error != "" {
		out.Response["error"] = result.Error
	}
	if result.Error == "" || result.Output != "" {
		out.Response["output"] = result.Output
	}
	return out, after
}

func readable(m tools.Media) bool {
	return len(m.Data) > 0 && slices.Contains([]string{"image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain"}, m.MIMEType)
}

func signed(m chat.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p chat.Part) bool { return len(p.Signature) > 0 })
}

func (f format) signature(p chat.Part) []byte {
	if len(p.Signature) == 0 || f.refused.Has(string(p.Signature)) {
		return nil
	}
	return p.Signature
}

// refuse stops history's signatures from being sent again, and reports whether that changes anything.
func (f *format) refuse(history []chat.Message) (changed bool) {
	return f.refused.AddAll(history, func(p chat.Part) string { return string(p.Signature) })
}

// dummySignature marks a call that Gemini did not make. The documented value is the wire's base64, not the bytes.
func dummySignature() []byte {
	decoded, _ := base64.URLEncoding.DecodeString("skip_thought_signature_validator")
	return decoded
}
