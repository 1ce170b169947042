//go:build linux

package guest

import (
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/network"
	"github.com/sandbox/sandbox/tools/guest/internal/seccomp"
	"github.com/sandbox/sandbox/tools/guest/internal/trace"
)

// filterChildren puts every process that the guest will start under the filter.
func (s *server) filterChildren() (err error) {
	var filter *seccomp.Filter
	var tracer *trace.Tracer
	numbers := []uint32{unix.SYS_CONNECT}
	if s.setup.Trace {
		tracer = trace.New(s.setup.Watch, func(frames wire.Frames) { _ = s.events.Send(frames) })
		numbers = append(numbers, tracer.Calls()...)
	}
	s.table.OnForkThread(func() { filter, err = seccomp.Install(numbers) })
	if err != nil {
		return err
	}
	if tracer != nil {
		s.tracer = tracer
		s.network.Tracer = tracer
		s.table.Observer = tracer.Start
	}
	go filter.Serve(func(call seccomp.Call) {
		switch call.Number {
		case unix.SYS_CONNECT:
			s.network.Connect(call)
		default:
			tracer.See(call)
		}
	})
	return nil
}

// startNetwork opens the container's ways out, and reports whether its processes run under the filter.
func (s *server) startNetwork() (filtered bool) {
	s.network = network.New(s.session, func(line string) { s.note(wire.KindLog, line) })
	err := s.filterChildren()
	if err != nil {
		s.network.Unfiltered(s.setup.Ports)
	}
	s.network.Listen(s.setup.Forwards)
	return err == nil
}

// serveDial connects the host to a port of the container's loopback.
func serveDial(stream *wire.Stream, port int) {
	dialer := net.Dialer{Timeout: 10 * time.Second}
	conn, err := dialer.DialContext(stream.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		// A server that listens on "localhost" may have taken only the IPv6 address.
		conn, _ = dialer.DialContext(stream.Context(), "tcp", fmt.Sprintf("[::1]:%d", port))
		if conn == nil {
			reply(stream, nil, wire.Reply{Error: err.Error()})
			return
		}
	}
	reply(stream, nil, wire.Reply{})
	network.Join(conn.(*net.TCPConn), stream)
}
