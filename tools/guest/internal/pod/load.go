//go:build linux

// Package pod is the guest's program in a pod's second container, the loader. It lays out what the guest's container
// mounts, tests the pod's network, and passes its stdio to the guest. No command runs in the loader, and none can reach it.
package pod

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// handoverSocket is an abstract socket, which the containers of a pod share as they do its network. It is closed before any command runs.
var handoverSocket = &net.UnixAddr{Net: "unix", Name: "@sandbox-loader"}

// Load is [wire.RoleLoad]. It returns when the guest has ended, or must.
func Load() error {
	api, err := apiAddress()
	if err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", handoverSocket)
	if err != nil {
		return err
	}
	fmt.Println(wire.SaidReady)
	// The host waits for each answer, so this decoder reads nothing that is meant for the guest.
	host := json.NewDecoder(os.Stdin)
	var layout wire.Layout
	if err := host.Decode(&layout); err != nil {
		return err
	}
	if err := errors.Join(listener.SetDeadline(time.Now().Add(layout.Timeout)), layOut(layout)); err != nil {
		return err
	}
	if !becomesSealed(api) {
		fmt.Println(wire.SaidOpen)
		return nil
	}
	fmt.Println(wire.SaidSealed)
	if err := fill(layout.Files, host); err != nil {
		return err
	}
	guest, err := listener.AcceptUnix()
	if err := errors.Join(err, listener.Close()); err != nil {
		return err
	}
	fmt.Println(wire.SaidReady)
	if _, _, err := guest.WriteMsgUnix([]byte{0}, unix.UnixRights(0, 1, 2), nil); err != nil {
		return err
	}
	return staysSealed(api, closed(guest))
}

func layOut(layout wire.Layout) error {
	for _, folder := range layout.Folders {
		// One on the session's volume may be there from an earlier pod.
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	for _, file := range layout.Files {
		if err := os.WriteFile(file, nil, 0o755); err != nil {
			return err
		}
	}
	return markReady()
}

// fill writes into the files and does not replace them, since they may be mounted already.
func fill(files []string, host *json.Decoder) error {
	var contents [][]byte
	if err := host.Decode(&contents); err != nil {
		return err
	}
	if len(contents) != len(files) {
		return fmt.Errorf("%w: %d contents for %d files", wire.ErrProtocol, len(contents), len(files))
	}
	for i, file := range files {
		if err := os.WriteFile(file, contents[i], 0); err != nil {
			return err
		}
	}
	return nil
}

// markReady creates [wire.LoaderReady], and keeps it locked for as long as this process lives.
func markReady() error {
	const unfinished = wire.LoaderReady + ".new"
	fd, err := unix.Open(unfinished, unix.O_CREAT|unix.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := unix.Flock(fd, unix.LOCK_EX); err != nil {
		return err
	}
	return os.Rename(unfinished, wire.LoaderReady)
}

// Hold is [wire.RoleHold].
func Hold() error {
	fd, err := unix.Open(wire.LoaderReady, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	for {
		if err := unix.Flock(fd, unix.LOCK_SH); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// closed returns a channel that closes when a reader ends.
func closed(r io.Reader) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, r) // An error is an end too.
		close(done)
	}()
	return done
}
