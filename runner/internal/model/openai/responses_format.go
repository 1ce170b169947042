package openai

import (
	"cmp"
	"slices"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
	"github.com/sandbox/sandbox/tools"
)

// pdfName stands for a PDF's name, which the API wants and a conversation does not keep.
const pdfName = "attachment.pdf"

type inputItem = responses.ResponseInputItemUnionParam

// items converts a conversation to the input of the Responses API.
func (f format) items(history []chat.Message) ([]inputItem, error) {
	ids := transport.CallIDs(history)
	var out []inputItem
	for i, m := range history {
		switch {
		case m.Role == chat.Assistant:
			out = append(out, f.replyItems(m, ids[i])...)
		case m.HasResults():
			answers, err := transport.Answers(history, ids, i)
			if err != nil {
				return nil, err
			}
			for _, answer := range answers {
				item, err := f.outputItem(answer)
				if err != nil {
					return nil, err
				}
				out = append(out, item)
			}
		default:
			out = append(out, f.promptItem(m))
		}
	}
	return out, nil
}

func (f format) promptItem(m chat.Message) inputItem {
	text := m.Text()
	var attached []responses.ResponseInputContentUnionParam
	for _, p := range m.Parts {
		switch {
		case p.Media == nil:
		case f.takesImage(*p.Media):
			image := &responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailAuto, ImageURL: sdk.String(dataURL(*p.Media))}
			attached = append(attached, responses.ResponseInputContentUnionParam{OfInputImage: image})
		case f.takesPDF(*p.Media):
			file := &responses.ResponseInputFileParam{Filename: sdk.String(pdfName), FileData: sdk.String(dataURL(*p.Media))}
			attached = append(attached, responses.ResponseInputContentUnionParam{OfInputFile: file})
		default:
			text = transport.WithNote(text, transport.LeftOut(*p.Media))
		}
	}
	said := responses.ResponseInputContentUnionParam{OfInputText: &responses.ResponseInputTextParam{Text: cmp.Or(text, transport.Nothing)}}
	out := &responses.EasyInputMessageParam{Type: responses.EasyInputMessageTypeMessage, Role: responses.EasyInputMessageRoleUser}
	out.Content.OfInputItemContentList = slices.Insert(attached, 0, said)
	return inputItem{OfMessage: out}
}

func (f format) outputItem(answer transport.Answer) (inputItem, error) {
	type content = responses.ResponseFunctionCallOutputItemUnionParam
	var attached []content
	for _, m := range answer.Media {
		switch {
		case f.takesImage(m):
			attached = append(attached, content{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: sdk.String(dataURL(m))}})
		case f.takesPDF(m):
			file := &responses.ResponseInputFileContentParam{Filename: sdk.String(pdfName), FileData: sdk.String(dataURL(m))}
			attached = append(attached, content{OfInputFile: file})
		default:
			answer.Output = transport.WithNote(answer.Output, transport.LeftOut(m))
		}
	}
	text, err := resultText(answer.Output, answer.Error)
	if err != nil {
		return inputItem{}, err
	}
	out := &responses.ResponseInputItemFunctionCallOutputParam{CallID: sdk.String(answer.CallID)}
	if len(attached) == 0 {
		out.Output.OfString = sdk.String(text)
	} else {
		said := content{OfInputText: &responses.ResponseInputTextContentParam{Text: text}}
		out.Output.OfResponseFunctionCallOutputItemArray = slices.Insert(attached, 0, said)
	}
	return inputItem{OfFunctionCallOutput: out}, nil
}

func (f format) takesPDF(m tools.Media) bool {
	return !f.noImages && len(m.Data) > 0 && m.MIMEType == "application/pdf"
}

// replyItems converts a reply whose calls have these ids. The server ties an item's own id to the reasoning before it,
// so the ids and the reasoning go back together or not at all.
func (f format) replyItems(m chat.Message, callIDs []string) []inputItem {
	parts := m.Parts
	// Reasoning is refused without the item that followed it, which the output limit may have cut off.
	for len(parts) > 0 && parts[len(parts)-1].Thought {
		parts = parts[:len(parts)-1]
	}
	whole := !slices.ContainsFunc(parts, f.lacksState)
	var out []inputItem
	for _, p := range parts {
		switch {
		case p.Call != nil:
			args, _ := transport.Arguments(string(p.Call.Args))
			call := &responses.ResponseFunctionToolCallParam{CallID: callIDs[0], Name: schema.Name(p.Call.Name), Arguments: string(args)}
			callIDs = callIDs[1:]
			if whole {
				call.ID = sdk.String(p.Item.ID)
			}
			out = append(out, inputItem{OfFunctionCall: call})
		case p.Thought && whole:
			out = append(out, reasoningItem(*p.Item))
		case p.Thought:
		case whole:
			out = append(out, messageItem(p.Text, *p.Item))
		case p.Text != "":
			out = append(out, plainReply(p))
		}
	}
	if len(out) == 0 {
		out = append(out, plainReply(chat.Part{Text: transport.Nothing}))
	}
	return out
}

// lacksState reports whether a part cannot go back under its id: it has none, or it is reasoning that the server
// would not take.
func (f format) lacksState(p chat.Part) bool {
	if p.Item == nil || p.Item.ID == "" {
		return true
	}
	return p.Thought && (p.Item.Sealed == "" || f.refused.Has(p.Item.Sealed))
}

func reasoningItem(item chat.Item) inputItem {
	// The summary is required even when it is empty.
	out := &responses.ResponseReasoningItemParam{
		ID: item.ID, EncryptedContent: sdk.String(item.Sealed), Summary: []responses.ResponseReasoningItemSummaryParam{},
	}
	for _, text := range item.Summary {
		out.Summary = append(out.Summary, responses.ResponseReasoningItemSummaryParam{Text: text})
	}
	for _, text := range item.Content {
		out.Content = append(out.Content, responses.ResponseReasoningItemContentParam{Text: text})
	}
	return inputItem{OfReasoning: out}
}

func messageItem(text string, item chat.Item) inputItem {
	said := &responses.ResponseOutputTextParam{Text: text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
	return inputItem{OfOutputMessage: &responses.ResponseOutputMessageParam{
		ID:      item.ID,
		Status:  responses.ResponseOutputMessageStatusCompleted,
		Phase:   responses.ResponseOutputMessagePhase(item.Phase),
		Content: []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: said}},
	}}
}

// plainReply is a model's text without an id.
func plainReply(p chat.Part) inputItem {
	out := &responses.EasyInputMessageParam{Type: responses.EasyInputMessageTypeMessage, Role: responses.EasyInputMessageRoleAssistant}
	out.Content.OfString = sdk.String(p.Text)
	if p.Item != nil {
		out.Phase = responses.EasyInputMessagePhase(p.Item.Phase)
	}
	return inputItem{OfMessage: out}
}

// refuse stops history's reasoning from being sent again, and reports whether that changes anything.
func (f *format) refuse(history []chat.Message) (changed bool) {
	return f.refused.AddAll(history, func(p chat.Part) string {
		if p.Item == nil {
			return ""
		}
		return p.Item.Sealed
	})
}
