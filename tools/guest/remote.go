//go:build linux

package guest

import (
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/pod"
)

// runRole runs the role that the first argument names, or else the guest itself.
func runRole(args []string) error {
	if len(args) == 0 {
		return run(nil, nil)
	}
	switch role, rest := args[0], args[1:]; {
	case role == wire.RoleLoad:
		return pod.Load()
	case role == wire.RoleHold:
		return pod.Hold()
	case role == wire.RoleListen:
		return pod.Listen()
	case role == wire.RoleKnock && len(rest) == 2:
		pod.Knock(rest[0], rest[1])
		return nil
	case role == wire.RoleHandedOver:
		loaderGone, err := pod.TakeOver()
		if err != nil {
			return err
		}
		return run(rest, loaderGone)
	}
	return run(args, nil)
}

// watchHeartbeat returns stdin, and a channel that closes when the host has been silent for as long as the guest's
// arguments say. Without arguments it never does.
func watchHeartbeat(stdin io.Reader, args []string) (io.Reader, <-chan struct{}, error) {
	if len(args) == 0 {
		return stdin, nil, nil
	}
	usage := fmt.Errorf("the only arguments are %s and a duration", wire.HeartbeatFlag)
	if len(args) != 2 || args[0] != wire.HeartbeatFlag {
		return nil, nil, usage
	}
	timeout, err := time.ParseDuration(args[1])
	if err != nil || timeout < time.Second {
		return nil, nil, usage
	}
	listener, silent := &wire.Listener{Reader: stdin}, make(chan struct{})
	go func() {
		listener.AwaitSilence(timeout, nil)
		close(silent)
	}()
	return listener, silent, nil
}

// serveHeartbeat answers each beat, by which the host knows that we are there.
func serveHeartbeat(stream *wire.Stream) {
	conn := stream.Conn()
	_, _ = io.Copy(conn, conn) // It ends with the session.
}

func (s *server) serveMirror(stream *wire.Stream, request wire.Request) {
	t := wire.NewTransfer(stream.Conn())
	var err error
	switch request.Op { //nolint:exhaustive // The caller sends only these three here.
	case wire.OpList:
		err = s.mirror.List(t)
	case wire.OpPush:
		err = s.mirror.Receive(t)
	case wire.OpPull:
		err = s.mirror.Send(t, request.Pull)
	}
	if err != nil {
		_ = t.Send(wire.Entry{Kind: wire.EntryEnd, Text: err.Error()}) // The host may be the one who gave up.
	}
}
