package link

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

const (
	// maxText is several times the text that any tool gives.
	maxText = 1 << 20
	// maxMIMEType bounds the name of a media type.
	maxMIMEType = 255
	// fetchFactor lengthens the time for a web_fetch, since the user may be thinking over whether to allow the host.
	fetchFactor = 12
)

// Call runs any of the guest's tools but the edits. A command's Output events reach the Sink before it returns. When
// ctx ends during a command, its processes end, and the output so far is the Result, with a nil error.
func (l *Link) Call(ctx context.Context, toolID string, args tools.Args) (tools.Result, error) {
	request, err := toolRequest(wire.Request{Op: wire.OpCall, ToolID: toolID}, args)
	if err != nil {
		return wire.Failure(err), nil
	}
	limit := l.timeouts.answer
	switch args := args.(type) {
	case tools.RunShellCommand:
		return l.command(ctx, toolID, request, l.setup.Timeout(args.TimeoutSeconds))
	case tools.ReadJob:
		limit += wire.JobWait(args.WaitSeconds)
	case tools.WebFetch:
		limit *= fetchFactor
	}
	return l.awaitResult(ctx, request, limit)
}

// Read is Call for a tool that reads files, with a lower limit on the bytes of their text.
func (l *Link) Read(ctx context.Context, args tools.Args, limit int) (tools.Result, error) {
	request, err := toolRequest(wire.Request{Op: wire.OpCall, MaxText: limit}, args)
	if err != nil {
		return wire.Failure(err), nil
	}
	return l.awaitResult(ctx, request, l.timeouts.answer)
}

// awaitResult sends the request of a tool that prints nothing on the way, and returns its result.
func (l *Link) awaitResult(ctx context.Context, request wire.Frames, limit time.Duration) (result tools.Result, err error) {
	err = l.exchange(ctx, request, limit, func(stream *wire.Stream) (err error) {
		result, err = readResult(stream, nil)
		return err
	})
	return result, err
}

// command runs a shell command, and passes its output on as it comes. The end of ctx asks the guest to end the command,
// whose result is still waited for.
func (l *Link) command(ctx context.Context, toolID string, request wire.Frames, timeout time.Duration) (tools.Result, error) {
	done := l.commands.add()
	defer done()
	var p progress
	stopWatchdog := l.watch(ctx, timeout, &p)
	defer stopWatchdog()
	stream, err := l.send(ctx, request)
	if err != nil {
		return tools.Result{}, l.failure(ctx, err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Send(wire.Frames{}.Add(wire.KindCancel)) })()
	result, err := readResult(stream, func(from event.Stream, text []byte) {
		p.deliver(func() { l.output(event.Output{ToolID: toolID, Stream: from}, text) })
	})
	return result, l.failure(ctx, err)
}

// Plan says what write_file or replace would do.
func (l *Link) Plan(ctx context.Context, args tools.Args) (plan wire.EditPlan, err error) {
	request, err := toolRequest(wire.Request{Op: wire.OpPlan}, args)
	if err != nil {
		return wire.EditPlan{Error: err.Error()}, nil
	}
	err = l.exchange(ctx, request, l.timeouts.answer, func(stream *wire.Stream) error { return receive(stream, &plan) })
	return plan, err
}

// Commit makes a planned edit, if the plan's hash still holds.
func (l *Link) Commit(ctx context.Context, args tools.Args, hash string) (tools.Result, error) {
	request, err := toolRequest(wire.Request{Op: wire.OpCommit, Hash: hash}, args)
	if err != nil {
		return wire.Failure(err), nil
	}
	return l.awaitResult(ctx, request, l.timeouts.answer)
}

// Context returns instruction files of the workspace.
func (l *Link) Context(ctx context.Context, query wire.ContextQuery) (files []wire.ContextFile, err error) {
	request, err := encode(wire.Request{Op: wire.OpContext, Context: query})
	if err != nil {
		return nil, err
	}
	err = l.exchange(ctx, request, l.timeouts.answer, func(stream *wire.Stream) error {
		size := 0
		for {
			frame, err := stream.Receive()
			if err != nil || frame.Kind == wire.KindEnd {
				return err
			}
			size += len(frame.Payload)
			if size > wire.MaxMessage || len(files) == wire.MaxContextFiles {
				return fmt.Errorf("%w: too much context", wire.ErrProtocol)
			}
			var file wire.ContextFile
			if err := frame.Decode(wire.KindReply, &file); err != nil {
				return err
			}
			files = append(files, file)
		}
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

func toolRequest(request wire.Request, args tools.Args) (wire.Frames, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	request.Tool, request.Args = args.ToolName(), encoded
	return encode(request)
}

// readResult reads up to a Reply. Only a command, for which output is not nil, may print on the way.
func readResult(stream *wire.Stream, output func(event.Stream, []byte)) (tools.Result, error) {
	var media []tools.Media
	size := 0
	for {
		frame, err := stream.Receive()
		switch {
		case err != nil:
			return tools.Result{}, err
		case frame.Kind == wire.KindStdout && output != nil:
			output(event.Stdout, frame.Payload)
		case frame.Kind == wire.KindStderr && output != nil:
			output(event.Stderr, frame.Payload)
		case frame.Kind == wire.KindMedia && output == nil:
			mime, data, found := bytes.Cut(frame.Payload, []byte{0})
			size += len(frame.Payload)
			if !found || len(mime) > maxMIMEType || size > wire.MaxMessage || len(media) == wire.MaxMedia {
				return tools.Result{}, fmt.Errorf("%w: too much media, or malformed", wire.ErrProtocol)
			}
			media = append(media, tools.Media{MIMEType: validText(mime), Data: slices.Clone(data)})
		default:
			var reply wire.Reply
			if err := frame.Decode(wire.KindReply, &reply); err != nil {
				return tools.Result{}, err
			}
			return tools.Result{Output: clip(reply.Output), Error: clip(reply.Error), ExitCode: reply.ExitCode, Media: media}, nil
		}
	}
}

func clip(text string) string {
	return termtext.Cut(text, maxText, "\n[... the rest is left out ...]")
}
