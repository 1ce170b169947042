package mcp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/tools"
)

// maxCalls bounds the calls that run at once. Others wait.
const maxCalls = 16

// offer keeps the server's tools in step with the session's.
type offer struct {
	// life ends when the client has gone.
	life    context.Context
	session *runner.Session
	server  *sdk.Server
	slots   chan struct{}

	mu      sync.Mutex
	offered map[string]tools.Declaration
}

func newOffer(life context.Context, s *runner.Session, server *sdk.Server) *offer {
	return &offer{life: life, session: s, server: server, slots: make(chan struct{}, maxCalls)}
}

// keepCurrent ends each request with the client, and looks at the session's tools whenever the client may need them.
func (o *offer) keepCurrent(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		// Some of the SDK's handlers panic at missing parameters, and the session must still be closed properly.
		defer func() {
			if problem := recover(); problem != nil {
				result, err = nil, fmt.Errorf("the message could not be handled: %v", problem)
			}
		}()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(o.life, cancel)()
		call, isCall := request.(*sdk.CallToolRequest)
		callsUnknownTool := isCall && call.Params != nil && !o.has(call.Params.Name)
		if method == "tools/list" || callsUnknownTool {
			if err := o.update(ctx); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

func (o *offer) has(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, has := o.offered[name]
	return has
}

// update tells the client of a change, if there is one.
func (o *offer) update(ctx context.Context) error {
	declarations, err := o.session.Tools(ctx)
	if err != nil {
		return err
	}
	if offersChanges(o.session.Status().Policy) {
		declarations = append(declarations, changesDeclaration())
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	now := make(map[string]tools.Declaration, len(declarations))
	for _, d := range declarations {
		now[d.Name] = d
		old, known := o.offered[d.Name]
		if !known || old.Description != d.Description || !bytes.Equal(old.Schema, d.Schema) {
			o.add(d)
		}
	}
	for name := range o.offered {
		if _, stays := now[name]; !stays {
			o.server.RemoveTools(name)
		}
	}
	o.offered = now
	return nil
}

func (o *offer) add(d tools.Declaration) {
	// The SDK panics at a schema that it dislikes, and this one may be a hostile server's.
	defer func() {
		if problem := recover(); problem != nil {
			o.session.Events().Warn(fmt.Sprintf("the tool %s is not offered: %.300s", d.Name, fmt.Sprint(problem)))
		}
	}()
	o.server.AddTool(&sdk.Tool{
		Name: d.Name, Description: d.Description, InputSchema: d.Schema, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: d.ReadOnly},
	}, o.call)
}

func (o *offer) call(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	select {
	case o.slots <- struct{}{}:
		defer func() { <-o.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	name, args := request.Params.Name, request.Params.Arguments
	if name == changesTool {
		return toCallResult(showChanges(ctx, o.session, args)), nil
	}
	result, err := o.session.CallAsModel(ctx, name, args)
	if err != nil {
		result.Error = cmp.Or(result.Error, err.Error())
	}
	ofAnotherServer := strings.Contains(name, "__") // Those are named SERVER__TOOL.
	if ofAnotherServer {
		// A server's tools change mostly through its own calls, so look again. The next listing reports a failure.
		go func() { _ = o.update(o.life) }()
	}
	return toCallResult(result), nil
}

func toCallResult(result tools.Result) *sdk.CallToolResult {
	text := &sdk.TextContent{Text: cmp.Or(result.Error, result.Output)}
	out := &sdk.CallToolResult{IsError: result.Error != "", Content: []sdk.Content{text}}
	for i, media := range result.Media {
		if strings.HasPrefix(media.MIMEType, "image/") {
			out.Content = append(out.Content, &sdk.ImageContent{MIMEType: media.MIMEType, Data: media.Data})
			continue
		}
		out.Content = append(out.Content, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{
			URI: fmt.Sprintf("sandbox://attachment/%d", i+1), MIMEType: media.MIMEType, Blob: media.Data,
		}})
	}
	return out
}
