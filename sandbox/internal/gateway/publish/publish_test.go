package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/fault"
)

func TestEntries(t *testing.T) {
	for entry, want := range map[string]Mapping{"3000": {3000, 3000}, "80:3000": {80, 3000}, "0:1": {0, 1}, "127.0.0.1:80:3000": {80, 3000}} {
		if got, err := parse(entry); got != want || err != nil {
			t.Errorf("%s reads as %v, %v", entry, got, err)
		}
	}
	for _, entry := range []string{"", "0", "80:0", "65536", "-1", "http", "53/udp", "0.0.0.0:80:80", ":80", "1:2:3"} {
		_, err := parse(entry)
		if kind, _ := fault.Describe(err); kind != fault.Usage {
			t.Errorf("%q gives %v", entry, err)
		}
	}
}

func TestAPortIsHeldUntilClose(t *testing.T) {
	first, err := Open([]string{"0:3000"}, func(context.Context, int) (net.Conn, error) { return nil, errors.New("nothing listens") })
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	port := first.Mappings[0].Host
	if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
		if _, err := io.ReadAll(conn); err == nil {
			t.Error("a client with no server got a clean, empty answer")
		}
		conn.Close()
	}
	again := []string{fmt.Sprint(port, ":3000")}
	if _, err := Open(again, nil); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("port %d of this machine is in use", port)) {
		t.Errorf("a port in use gives %v", err)
	}
	first.Close()
	second, err := Open(again, nil)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}
