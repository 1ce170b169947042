package link

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// begin sends a request and takes its first answer, for the operations that go on without a limit after that.
func (l *Link) begin(ctx context.Context, request wire.Request, reply any) (*wire.Stream, error) {
	frames, err := encode(request)
	if err != nil {
		return nil, err
	}
	stopWatchdog := l.watch(ctx, l.timeouts.answer, &progress{})
	defer stopWatchdog()
	stream, err := l.send(ctx, frames)
	if err != nil {
		return nil, l.failure(ctx, err)
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if err := receive(stream, reply); err != nil {
		_ = stream.Close()
		return nil, l.failure(ctx, err)
	}
	return stream, nil
}

// exchange sends a request and has read take the answer. The end of ctx abandons it.
func (l *Link) exchange(ctx context.Context, request wire.Frames, limit time.Duration, read func(*wire.Stream) error) error {
	stopWatchdog := l.watch(ctx, limit, &progress{})
	defer stopWatchdog()
	stream, err := l.send(ctx, request)
	if err != nil {
		return l.failure(ctx, err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	return l.failure(ctx, read(stream))
}

// ask sends a request that has one answer, and reads that into reply.
func (l *Link) ask(ctx context.Context, request wire.Request, reply any) error {
	stream, err := l.begin(ctx, request, reply)
	if err != nil {
		return err
	}
	return stream.Close()
}

// failure turns what went wrong in an exchange into the method's error. Unless the caller gave up, the guest is at
// fault and is not spoken to again.
func (l *Link) failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && !errors.Is(err, wire.ErrProtocol) {
		return ctx.Err()
	}
	if errors.Is(err, io.EOF) {
		err = errSilent
	}
	l.session.Fail(err)
	return l.Err()
}

func encode(request wire.Request) (wire.Frames, error) {
	return wire.Frames{}.AddJSON(wire.KindRequest, request)
}

// send opens a stream with a request. Only a watchdog cuts it short once it has begun.
func (l *Link) send(ctx context.Context, request wire.Frames) (*wire.Stream, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stream, err := l.session.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := stream.Send(request); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

func receive(stream *wire.Stream, reply any) error {
	frame, err := stream.Receive()
	if err != nil {
		return err
	}
	return frame.Decode(wire.KindReply, reply)
}
