package anthropic

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/packages/param"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
	"github.com/sandbox/sandbox/tools"
)

// maxImage is the most that the API takes of one image, as base64.
const maxImage = 5 << 20

// format converts a conversation to the SDK's types.
type format struct {
	maxOutput int64
	thinking  thinkingMode
	// noBinding is for a server that does not know the option to drop stale thinking.
	noBinding bool
	refused   transport.Refused
}

type block = sdk.BetaContentBlockParamUnion

func functions(declarations []tools.Declaration) []sdk.BetaToolUnionParam {
	var out []sdk.BetaToolUnionParam
	for _, d := range declarations {
		tool := &sdk.BetaToolParam{Name: d.Name, InputSchema: param.Override[sdk.BetaToolInputSchemaParam](d.Schema)}
		if d.Description != "" {
			tool.Description = sdk.String(d.Description)
		}
		out = append(out, sdk.BetaToolUnionParam{OfTool: tool})
	}
	return out
}

func (f format) messages(history []chat.Message) ([]sdk.BetaMessageParam, error) {
	ids := transport.CallIDs(history)
	out := make([]sdk.BetaMessageParam, len(history))
	for i, m := range history {
		out[i].Role = sdk.BetaMessageParamRoleUser
		switch {
		case m.Role == chat.Assistant:
			out[i].Role = sdk.BetaMessageParamRoleAssistant
			out[i].Content = f.assistant(m, ids[i])
		case m.HasResults():
			answers, err := transport.Answers(history, ids, i)
			if err != nil {
				return nil, err
			}
			for _, answer := range answers {
				out[i].Content = append(out[i].Content, result(answer))
			}
		default:
			out[i].Content = prompt(m)
		}
	}
	return out, nil
}

func prompt(m chat.Message) []block {
	text := m.Text()
	var blocks []block
	for _, p := range m.Parts {
		if p.Media == nil {
			continue
		}
		if attached, ok := attachment(*p.Media); ok {
			blocks = append(blocks, attached)
		} else {
			text = transport.WithNote(text, transport.LeftOut(*p.Media))
		}
	}
	if isBlank(text) {
		text = transport.Nothing
	}
	return append(blocks, sdk.NewBetaTextBlock(text))
}

// assistant converts a reply whose calls have these ids. Thoughts that Claude did not sign are left out.
func (f format) assistant(m chat.Message, ids []string) []block {
	var blocks []block
	for _, p := range m.Parts {
		switch {
		case p.Call != nil:
			args, _ := transport.Arguments(string(p.Call.Args))
			blocks = append(blocks, sdk.NewBetaToolUseBlock(ids[0], args, schema.Name(p.Call.Name)))
			ids = ids[1:]
		case f.sendsBack(p) && p.Thinking.Redacted:
			blocks = append(blocks, sdk.NewBetaRedactedThinkingBlock(p.Thinking.Sealed))
		case f.sendsBack(p):
			blocks = append(blocks, sdk.NewBetaThinkingBlock(p.Thinking.Sealed, p.Text))
		case !p.Thought && !isBlank(p.Text):
			blocks = append(blocks, sdk.NewBetaTextBlock(p.Text))
		}
	}
	// A message may neither be empty nor end in thinking, as one does that the output limit cut short.
	if len(blocks) == 0 || isThinking(blocks[len(blocks)-1]) {
		blocks = append(blocks, sdk.NewBetaTextBlock(transport.Nothing))
	}
	return blocks
}

func isThinking(b block) bool { return b.OfThinking != nil || b.OfRedactedThinking != nil }

func result(answer transport.Answer) block {
	out := &sdk.BetaToolResultBlockParam{ToolUseID: answer.CallID}
	failed := answer.Error != ""
	var media []sdk.BetaToolResultBlockParamContentUnion
	for _, m := range answer.Media {
		// A failure may hold only text.
		if attached, ok := attachment(m); ok && !failed {
			media = append(media, sdk.BetaToolResultBlockParamContentUnion{OfImage: attached.OfImage, OfDocument: attached.OfDocument})
		} else {
			answer.Output = transport.WithNote(answer.Output, transport.LeftOut(m))
		}
	}
	if failed {
		out.IsError = sdk.Bool(true)
		answer.Error = cmp.Or(strings.TrimSpace(answer.Error), transport.Nothing)
	}
	for _, text := range []string{answer.Error, answer.Output} {
		if !isBlank(text) {
			out.Content = append(out.Content, sdk.BetaToolResultBlockParamContentUnion{OfText: &sdk.BetaTextBlockParam{Text: text}})
		}
	}
	out.Content = append(out.Content, media...)
	return block{OfToolResult: out}
}

// attachment converts an image or a PDF, if the API takes it.
func attachment(m tools.Media) (block, bool) {
	data := base64.StdEncoding.EncodeToString(m.Data)
	switch {
	case data == "":
		return block{}, false
	case m.MIMEType == "application/pdf":
		document := &sdk.BetaRequestDocumentBlockParam{}
		document.Source.OfBase64 = &sdk.BetaBase64PDFSourceParam{Data: data}
		return block{OfDocument: document}, true
	case slices.Contains([]string{"image/png", "image/jpeg", "image/webp", "image/gif"}, m.MIMEType) && len(data) <= maxImage:
		image := &sdk.BetaImageBlockParam{}
		image.Source.OfBase64 = &sdk.BetaBase64ImageSourceParam{Data: data, MediaType: sdk.BetaBase64ImageSourceMediaType(m.MIMEType)}
		return block{OfImage: image}, true
	default:
		return block{}, false
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// markForCache asks for three prefixes to be cached. The instructions outlast a compaction, and the whole request is
// what the next one reads. The end of the request before is marked again because the server looks back only 20 blocks
// from a mark, and one step with many calls adds more than that.
func markForCache(params *sdk.BetaMessageNewParams) {
	if len(params.System) > 0 {
		params.System[0].CacheControl = sdk.NewBetaCacheControlEphemeralParam()
	}
	marks := 0
	for _, message := range slices.Backward(params.Messages) {
		if message.Role == sdk.BetaMessageParamRoleUser && marks < 2 {
			last := message.Content[len(message.Content)-1]
			*last.GetCacheControl() = sdk.NewBetaCacheControlEphemeralParam()
			marks++
		}
	}
}
