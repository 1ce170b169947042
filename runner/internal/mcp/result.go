package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/tools"
)

// The bounds of one result.
const (
	maxText       = 100_000
	maxMedia      = 8
	maxMediaBytes = 7_000_000
)

// resultBuilder is a result on its way into the form that a model takes.
type resultBuilder struct {
	texts     []string
	media     []tools.Media
	mediaSize int
}

func convert(result *sdk.CallToolResult, secrets redact.Secrets) tools.Result {
	var r resultBuilder
	for _, content := range result.Content {
		r.add(content)
	}
	if result.StructuredContent != nil {
		r.addStructured(result)
	}
	text := termtext.Clip(validText(secrets.String(strings.Join(r.texts, "\n"))), maxText)
	if result.IsError {
		return tools.Result{Error: cmp.Or(text, "The tool failed, and did not say why.")}
	}
	return tools.Result{Output: cmp.Or(text, "(no output)"), Media: r.media}
}

func (r *resultBuilder) add(content sdk.Content) {
	switch c := content.(type) {
	case *sdk.TextContent:
		r.texts = append(r.texts, c.Text)
	case *sdk.ImageContent:
		r.attach(c.MIMEType, c.Data)
	case *sdk.AudioContent:
		r.attach(c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		r.texts = append(r.texts, strings.TrimSpace(fmt.Sprintf("[link to the resource %s] %s %s", c.URI, c.Name, c.Description)))
	case *sdk.EmbeddedResource:
		if c.Resource != nil {
			r.addResource(c.Resource)
		}
	default:
		r.texts = append(r.texts, "[content of a kind that does not belong in a result was left out]")
	}
}

func (r *resultBuilder) addResource(resource *sdk.ResourceContents) {
	r.texts = append(r.texts, "[resource "+resource.URI+"]")
	switch {
	case len(resource.Blob) == 0:
		r.texts = append(r.texts, resource.Text)
	case strings.HasPrefix(http.DetectContentType(resource.Blob), "text/"):
		r.texts = append(r.texts, string(resource.Blob))
	default:
		r.attach(resource.MIMEType, resource.Blob)
	}
}

// addStructured adds the structured result unless the text is the same thing in another form.
func (r *resultBuilder) addStructured(result *sdk.CallToolResult) {
	data, _ := json.Marshal(result.StructuredContent) // It was JSON a moment ago.
	if !slices.ContainsFunc(r.texts, func(text string) bool { return saysTheSame(text, data) }) {
		r.texts = append(r.texts, string(data))
	}
}

// saysTheSame guesses whether a text and a structured result are one thing. They are if the result only wraps the
// text, as {"result": "..."} does, or if the text is JSON of a like size.
func saysTheSame(text string, structured []byte) bool {
	const maxWrapper = 32
	quoted, _ := json.Marshal(text) // A string always marshals.
	if len(structured) < len(quoted)+maxWrapper && bytes.Contains(structured, quoted) {
		return true
	}
	return len(text) >= len(structured)/2 && json.Valid([]byte(text))
}

func (r *resultBuilder) attach(claimed string, data []byte) {
	kind := acceptedType(data)
	switch {
	case kind == "":
		r.texts = append(r.texts, fmt.Sprintf("[%d bytes of %s were left out: only sound PNG, JPEG, WebP and PDF data is passed on]",
			len(data), claimed))
	case len(r.media) == maxMedia || r.mediaSize+len(data) > maxMediaBytes:
		r.texts = append(r.texts, fmt.Sprintf("[%d bytes of %s were left out: a result has at most %d attachments, of %d MB together]",
			len(data), kind, maxMedia, maxMediaBytes/1_000_000))
	default:
		r.media = append(r.media, tools.Media{MIMEType: kind, Data: data})
		r.mediaSize += len(data)
		r.texts = append(r.texts, "["+kind+" attached]")
	}
}

// acceptedType returns the type of data if models take it. The bytes decide and not the server, because an attachment
// that a provider refuses fails every later request.
func acceptedType(data []byte) string {
	var err error
	kind := http.DetectContentType(data)
	switch kind {
	case "image/png":
		_, err = png.DecodeConfig(bytes.NewReader(data))
	case "image/jpeg":
		_, err = jpeg.DecodeConfig(bytes.NewReader(data))
	case "image/webp", "application/pdf":
	default:
		return ""
	}
	if err != nil {
		return ""
	}
	return kind
}
