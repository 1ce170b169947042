// Package enginetest tells tests how to reach the engines that `scripts/setup.sh --tests` has started, and gives
// them small images and stand-in daemons. It runs on the host, in tests only.
package enginetest

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	// ContainerdSocket is where the set-up script's containerd listens.
	ContainerdSocket = "/run/sandbox-setup/containerd.sock"
	// gvisorSocket is where its second Docker listens, if the first lacks gVisor.
	gvisorSocket = "/run/sandbox-setup/gvisor.sock"
	// rootlessUser is the user that it adds.
	rootlessUser = "sandbox-test"
)

// Busybox returns a tar archive of a static busybox with a link for each of its commands.
func Busybox(t testing.TB) []byte {
	t.Helper()
	const path = "/bin/busybox"
	program, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; run scripts/setup.sh --tests", err)
	}
	if file, err := elf.NewFile(bytes.NewReader(program)); err != nil || file.Section(".interp") != nil {
		t.Fatalf("%s is not a static program; run scripts/setup.sh --tests", path)
	}
	commands, err := exec.Command(path, "--list").Output()
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	add := func(header tar.Header, content []byte) {
		header.Mode, header.Size = 0o755, int64(len(content))
		if err := w.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(content); err != nil {
			t.Fatal(err)
		}
	}
	add(tar.Header{Name: "bin/", Typeflag: tar.TypeDir}, nil)
	add(tar.Header{Name: "bin/busybox"}, program)
	for name := range strings.FieldsSeq(string(commands)) {
		if name != "busybox" {
			add(tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, nil)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// ShortDir is a temporary folder whose path leaves room for a socket's name.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "e")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Serve answers HTTP on a new Unix socket until the test ends.
func Serve(t testing.TB, socket string, handler http.Handler) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(socket), 0o755); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

// StandIn answers a Docker client's greeting, with info as the daemon's description. A test may add routes.
func StandIn(info string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.44") })
	mux.HandleFunc("/v1.44/info", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(info)) })
	return mux
}
