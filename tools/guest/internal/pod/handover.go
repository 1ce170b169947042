//go:build linux

package pod

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// TakeOver runs in the guest, and makes the loader's stdio its own. From then on nothing can reach the cluster's log.
// The channel closes when the loader has ended, and the guest must then exit.
func TakeOver() (<-chan struct{}, error) {
	loader, err := net.DialUnix("unix", nil, handoverSocket)
	if err != nil {
		return nil, err
	}
	fds, err := receiveStdio(loader)
	if err != nil {
		return nil, fmt.Errorf("take the stream from the loader: %w", err)
	}
	for standard, fd := range fds {
		if err := errors.Join(unix.Dup3(fd, standard, 0), unix.Close(fd)); err != nil {
			return nil, err
		}
	}
	// With these, a project's programs would take themselves for clients of the cluster.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "KUBERNETES_") {
			_ = os.Unsetenv(name) // It never fails.
		}
	}
	return closed(loader), nil
}

func receiveStdio(loader *net.UnixConn) ([]int, error) {
	const count, size = 3, 4 // stdin, stdout and stderr, each a C int
	control := make([]byte, unix.CmsgSpace(count*size))
	_, n, _, _, err := loader.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("it sent no descriptors")
	}
	return unix.ParseUnixRights(&messages[0])
}
