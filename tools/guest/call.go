//go:build linux

package guest

import (
	"context"
	"fmt"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

func (s *server) serveTool(stream *wire.Stream, request wire.Request) {
	// Tools parse hostile files. A bug in one must cost the call, not the container's jobs.
	defer func() {
		if bug := recover(); bug != nil {
			reply(stream, nil, wire.Reply{Error: fmt.Sprintf("%s failed unexpectedly: %v", request.Tool, bug)})
		}
	}()
	args, err := tools.Parse(request.Tool, request.Args)
	switch {
	case err != nil:
		reply(stream, nil, wire.Reply{Error: err.Error()})
	case request.Op == wire.OpPlan:
		reply(stream, nil, s.files.Plan(args))
	case request.Op == wire.OpCommit:
		sendResult(stream, nil, s.files.Commit(args, request.Hash))
	default:
		s.call(stream, args, request)
	}
}

func (s *server) call(stream *wire.Stream, args tools.Args, request wire.Request) {
	var frames wire.Frames
	var result tools.Result
	switch args := args.(type) {
	case tools.RunShellCommand:
		ctx, cancel := context.WithCancel(stream.Context())
		defer cancel()
		go func() {
			_, _ = stream.Receive() // KindCancel, or the stream's end
			cancel()
		}()
		frames, result = s.shell.Run(ctx, request.ToolID, args, stream)
		s.tracer.Flush()
	case tools.ListJobs:
		result = s.shell.ListJobs()
	case tools.ReadJob:
		s.shell.AwaitJob(stream.Context(), args.ID, wire.JobWait(args.WaitSeconds))
		if stream.Context().Err() != nil {
			return // The output is kept for the next read.
		}
		result = s.shell.ReadJob(args.ID)
	case tools.StopJob:
		result = s.shell.StopJob(args.ID)
	case tools.WebFetch:
		result = s.fetcher.Fetch(stream.Context(), args)
	default:
		// The slot is held until the result has been sent, since it takes up memory until then.
		s.readers <- struct{}{}
		defer func() { <-s.readers }()
		result = s.files.Call(stream.Context(), args, request.MaxText)
		if len(result.Media) > 0 {
			s.attaching.Lock()
			defer s.attaching.Unlock()
		}
	}
	sendResult(stream, frames, result)
}

func sendResult(stream *wire.Stream, frames wire.Frames, result tools.Result) {
	for _, media := range result.Media {
		frames = frames.Add(wire.KindMedia, []byte(media.MIMEType), []byte{0}, media.Data)
	}
	if len(result.Media) > wire.MaxMedia || len(frames) > wire.MaxMessage {
		reply(stream, nil, wire.Reply{Error: "These images and PDFs are too much for one result. Read fewer at once."})
		return
	}
	reply(stream, frames, wire.Reply{Output: result.Output, Error: result.Error, ExitCode: result.ExitCode})
}

func (s *server) serveContext(stream *wire.Stream, query wire.ContextQuery) {
	var frames wire.Frames
	for i, file := range s.files.Context(query) {
		more, err := frames.AddJSON(wire.KindReply, file)
		if err != nil || i == wire.MaxContextFiles || len(more) > wire.MaxMessage {
			s.note(wire.KindLog, "context files are left out from "+file.Path+" on: there is too much")
			break
		}
		frames = more
	}
	_ = stream.Send(frames.Add(wire.KindEnd))
}
