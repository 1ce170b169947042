//go:build linux

package pod

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

const (
	knockPort    = "61081"
	knockTimeout = 2 * time.Second
	maxKnock     = 64
	// listenTimeout ends a listener whose host has gone without a word.
	listenTimeout = 2 * time.Minute
)

// Listen is [wire.RoleListen]. It returns when stdin ends.
func Listen() error {
	tcp, tcpErr := net.Listen("tcp", ":"+knockPort)
	udp, udpErr := net.ListenPacket("udp", ":"+knockPort)
	if err := errors.Join(tcpErr, udpErr, markReady()); err != nil {
		return err
	}
	fmt.Println(wire.SaidReady)
	go reportConnections(tcp)
	go reportPackets(udp)
	select {
	case <-closed(os.Stdin):
	case <-time.After(listenTimeout):
	}
	return nil
}

func reportConnections(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_ = conn.SetDeadline(time.Now().Add(knockTimeout))
		word, _ := io.ReadAll(io.LimitReader(conn, maxKnock)) // What has arrived counts.
		_ = conn.Close()
		fmt.Printf("tcp %s\n", word)
	}
}

func reportPackets(conn net.PacketConn) {
	word := make([]byte, maxKnock)
	for {
		n, _, err := conn.ReadFrom(word)
		if err != nil {
			return
		}
		fmt.Printf("udp %s\n", word[:n])
	}
}

// Knock is [wire.RoleKnock]. Only the listener can tell what got through, so a failure is no error.
func Knock(address, word string) {
	fmt.Println(wire.SaidReady)
	// UDP goes twice, in case a packet is lost.
	for _, protocol := range []string{"udp", "udp", "tcp"} {
		if conn, err := net.DialTimeout(protocol, net.JoinHostPort(address, knockPort), knockTimeout); err == nil {
			_, _ = io.WriteString(conn, word)
			_ = conn.Close()
		}
	}
}
